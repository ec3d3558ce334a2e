// Reruns the tables of the scene-recognition report and of the Sparse NBNN poster: `npm run papers`.
import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { mean, standardDeviation, sum } from '../../lib/classify/statistics';
import { countOption } from '../../lib/cli/flags';
import { note } from '../../lib/cli/output';
import { duration } from '../../lib/evaluate/wording';
import { publish } from '../figures';
import { type Measured, nameOf, readResult, resultPath, RESULTS_FOLDER } from './results';
import { type Group, GROUPS, PROTOCOLS, type Row } from './rows';

interface Flags {
  draws?: number;
  fresh?: boolean;
  show?: boolean;
}

function drawsOf(group: Group, most = Infinity): number[] {
  return [...Array(Math.min(most, group.draws ?? PROTOCOLS[group.protocol].draws)).keys()];
}

function resultsOf(group: Group, row: Row): Measured[] {
  return drawsOf(group).flatMap((draw) => readResult(group, row, draw) ?? []);
}

function runGroup(data: string, group: Group, { draws, fresh }: Flags): void {
  if (fresh) {
    const paths = drawsOf(group).flatMap((draw) =>
      group.rows.map((row) => resultPath(group, row, draw)),
    );
    for (const path of paths) rmSync(path, { force: true });
  }
  for (const draw of drawsOf(group, draws)) {
    if (group.rows.every((row) => readResult(group, row, draw))) continue;
    note(
      `${PROTOCOLS[group.protocol].title}, draw ${draw + 1}: ${group.rows.map(nameOf).join(', ')}`,
    );
    const script = [join(__dirname, 'run-draw.ts'), data, `${GROUPS.indexOf(group)}`, `${draw}`];
    const { status } = spawnSync(process.execPath, [...process.execArgv, ...script], {
      stdio: 'inherit',
    });
    if (status !== 0) throw new Error('The draw did not finish. Run the command again to resume.');
  }
}

function cellsOf(group: Group, row: Row): string[] {
  const results = resultsOf(group, row);
  const name = `\`${nameOf(row)}\``;
  if (results.length === 0) return [name, row.paper ?? '', 'not run', '', '', '', ''];
  const accuracies = results.map(({ accuracy }) => 100 * accuracy);
  const spread = results.length > 1 ? ` ± ${standardDeviation(accuracies).toFixed(1)}` : '';
  return [
    name,
    row.paper ?? '',
    mean(accuracies).toFixed(1) + spread,
    mean(results.map(({ calibrationError }) => calibrationError)).toFixed(3),
    `${results.length}`,
    mean(results.map(({ cpuSeconds }) => cpuSeconds)).toFixed(0),
    (Math.max(...results.map(({ peakBytes }) => peakBytes)) / 1e9).toFixed(2),
  ];
}

function publishTables(): void {
  for (const [protocol, { title, method }] of Object.entries(PROTOCOLS)) {
    const groups = GROUPS.filter((group) => group.protocol === protocol);
    const rows = groups.flatMap((group) => group.rows.map((row) => cellsOf(group, row)));
    const heading = [
      'Method',
      'Paper, %',
      'nbnn, %',
      'Calibration error',
      'Draws',
      'CPU s a draw',
      'Peak GB',
    ];
    const command = `npm run papers -- ${protocol}`;
    publish({ page: 'benchmarks-images', title, command, method, results: [[heading, ...rows]] });
  }
  const all = GROUPS.flatMap((group) => group.rows.flatMap((row) => resultsOf(group, row)));
  const cpu = duration(sum(all.map(({ cpuSeconds }) => cpuSeconds)));
  console.log(`These results took ${cpu} of CPU time. They are kept in ${RESULTS_FOLDER}.`);
}

const program = new Command('npm run papers --')
  .description("Rerun both papers' tables on the data in NBNN_DATA. A stopped run resumes.")
  .argument('[words...]', 'run only the rows that have all these words, such as: caltech15 nbnn')
  .addOption(countOption('--draws', 'stop after this many draws of each row'))
  .option('--fresh', 'forget the earlier results of those rows')
  .option('--show', 'only show the results so far')
  .parse();

const flags = program.opts<Flags>();
if (!flags.show) {
  const data =
    process.env.NBNN_DATA ??
    program.error('Set NBNN_DATA to the folder that holds scene15, caltech101 and flowers');
  const wanted = (group: Group, row: Row): boolean =>
    program.args.every((word) => [group.protocol, ...nameOf(row).split(' ')].includes(word));
  const groups = GROUPS.filter((group) => group.rows.some((row) => wanted(group, row)));
  if (groups.length === 0) program.error(`No row has the words: ${program.args.join(' ')}`);
  for (const group of groups) runGroup(data, group, flags);
}
publishTables();
