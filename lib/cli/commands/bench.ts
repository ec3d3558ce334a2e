import { type Command, Option } from '../cli-libraries';
import { COLUMNS } from '../../bench/columns';
import { isInstalled, LIBRARY_NAMES, nodeContender, packageOf } from '../../bench/contenders';
import { loadSplit } from '../../bench/load-split';
import { benchReport } from '../../bench/report';
import { countOf, dtypeOf } from '../../bench/rows';
import { sweep } from '../../bench/sweep';
import { readNumber } from '../../classify/settings';
import { checkInteger, checkNumber, checkOneOf, checkThreads } from '../../core/validate';
import { counted } from '../../evaluate/wording';
import { writePage } from '../../report/page';
import type { Dtype, Metric } from '../../search';
import { ARRAY_TYPES, METRICS } from '../../search/internal';
import { addCommonFlags, type CommonFlags, countOption, usageError } from '../flags';
import { interruption } from '../interrupt';
import { note, print, printJson, table, warn } from '../output';
import { showProgress } from '../progress';
import { addReportFlag, noteReport } from '../report-flag';

interface BenchFlags extends CommonFlags {
  queries?: string;
  field?: string;
  columns?: string[];
  header?: boolean;
  metric?: Metric;
  dtype?: Dtype;
  index?: string[];
  report?: string;
  k: number;
  recall: number[];
  queryCount: number;
  repeats: number;
  size: number;
  dimensions: number;
  seed: number;
}

const HELP = `
Files: .fvecs, .bvecs, .npy, .parquet, .hdf5 (as in ann-benchmarks), .csv, .tsv and .jsonl.
hnswlib-node, usearch and @zvec/zvec join the table if they are installed in the current project.

Examples:
  nbnn bench
  nbnn bench embeddings.npy --metric cosine --report bench.html
  nbnn bench base.fvecs --queries queries.fvecs --index ivf,graph --threads 1`;

function list(text: string): string[] {
  return text.split(',').map((item) => item.trim());
}

async function runBench(
  file: string | undefined,
  flags: BenchFlags,
  command: Command,
): Promise<void> {
  const shaping = ['size', 'dimensions'].find(
    (name) => command.getOptionValueSource(name) === 'cli',
  );
  if (file !== undefined && shaping)
    throw usageError(`--${shaping} is for clustered data, not for a file`);
  const project = process.cwd();
  const installed = LIBRARY_NAMES.filter((name) => isInstalled(name, project));
  const names = flags.index?.map((name) => checkOneOf('--index', name, LIBRARY_NAMES)) ?? installed;
  const missing = names.find((name) => !installed.includes(name));
  if (missing)
    throw usageError(`${missing} is not installed here: run "npm install ${packageOf(missing)}"`);
  const threads = checkThreads(flags.threads);

  const { metric, ...split } = await loadSplit({ ...flags, file, queryFile: flags.queries });
  const { dimensions } = split.base;
  const [vectors, queries, dtype] = [
    countOf(split.base),
    countOf(split.queries),
    dtypeOf(split.base),
  ];
  const k = Math.min(flags.k, vectors);
  const title =
    `${file ?? 'Clustered data'}: ${counted(vectors, 'vector')} of ${dimensions} ${dtype} values, ` +
    `${queries.toLocaleString('en')} to look up, ${metric}, k = ${k}, ${counted(threads, 'thread')}`;
  note(title);

  const contenders = [...new Set(names)].map((name) => nodeContender(name, project, interruption));
  const { measurements, unreached } = await sweep(split, contenders, {
    metric,
    k,
    threads,
    recalls: flags.recall,
    repeats: flags.repeats,
    signal: interruption,
    onProgress: showProgress,
  });
  for (const { index, recall } of unreached)
    warn(`No setting of ${index} reaches recall ${recall}`);
  if (flags.json) {
    const context = { vectors, queries, dimensions, dtype, metric, k, threads };
    for (const measurement of measurements) await printJson({ ...measurement, ...context });
  } else {
    const rows = measurements.map((row) => COLUMNS.map(({ cell }) => cell(row)));
    await print(table([COLUMNS.map((column) => column.title), ...rows]));
  }
  if (flags.report !== undefined) {
    await writePage(flags.report, await benchReport(title, measurements));
    noteReport(flags.report);
  }
}

/** Adds `nbnn bench`. */
export function addBenchCommand(program: Command): void {
  const command = program
    .command('bench')
    .description('measure recall and speed of every index type on your vectors')
    .argument('[vectors]', 'a file of vectors (default: clustered data)')
    .option('--queries <file>', 'a file of queries (default: rows held out of the vectors)')
    .option('--field <name>', 'the field, column or HDF5 data set that holds whole vectors')
    .addOption(
      new Option('--columns <a,b,...>', 'the columns that each hold a dimension, such as 2-385')
        .argParser(list)
        .conflicts('field'),
    )
    .option('--header', 'the first row of the table is a heading')
    .option('--no-header', 'the table has no heading')
    .addOption(
      new Option('--metric <name>', "the distance (default: the file's, or l2)").choices(METRICS),
    )
    .addOption(
      new Option('--dtype <type>', "the type of the values (default: the file's)").choices(
        Object.keys(ARRAY_TYPES),
      ),
    )
    .option('--index <a,b,...>', 'flat, kdforest, ivf, graph or a peer (default: all)', list)
    .addOption(countOption('--k', 'neighbours to find').default(10))
    .addOption(
      new Option('--recall <a,b,...>', 'the recalls to measure at')
        .argParser((text) =>
          list(text).map((item) => checkNumber('--recall', readNumber(item), 0, 1)),
        )
        .default([0.8, 0.9, 0.95, 0.99], '0.8,0.9,0.95,0.99'),
    )
    .addOption(countOption('--query-count', 'the most queries to use').default(10_000))
    .addOption(countOption('--repeats', 'times to repeat each timing').default(3))
    .addOption(countOption('--size', 'vectors of clustered data').default(50_000))
    .addOption(countOption('--dimensions', 'dimensions of clustered data').default(128))
    .option(
      '--seed <n>',
      'seed of clustered data and of held-out rows',
      (text) => checkInteger('--seed', readNumber(text), 0),
      0,
    );
  addReportFlag(command, 'write the curves and the table as an HTML page');
  addCommonFlags(command).addHelpText('after', HELP).action(runBench);
}
