// Times every other path of vector search, small and large, so that one out of line shows.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { collectGarbage, quantile } from '../../lib/bench/clock';
import { rounded } from '../../lib/bench/columns';
import { countOf, rowOf, sliceRows } from '../../lib/bench/rows';
import { timed } from '../../lib/core/timed';
import { type SearchOptions, VectorIndex, type VectorIndexOptions } from '../../lib/search';
import { markdownTable } from '../markdown';
import { type DataSet, loadSet } from '../sets';

const ROOT = join(__dirname, '..', '..');
const CALLS = 200;
const LATER_ADDS = 2000;
const COLUMNS = [
  ['graph', 5000],
  ['graph', 100_000],
  ['ivf', 5000],
  ['ivf', 100_000],
] as const;

type Times = Record<string, number>;

async function microseconds(count: number, work: () => unknown): Promise<number> {
  // What the path before left behind must not be freed on this one's time.
  await collectGarbage();
  return (1e6 * (await timed(work)).seconds) / count;
}

function eachCall(count: number, call: (at: number) => unknown): Promise<number> {
  return microseconds(count, async () => {
    for (let at = 0; at < count; at++) {
      const result = call(at);
      if (result instanceof Promise) await result;
    }
  });
}

async function timeSearches(index: VectorIndex, { queries }: DataSet): Promise<Times> {
  const search = (options?: SearchOptions<number>): Promise<number> =>
    eachCall(CALLS, (at) => index.search(rowOf(queries, at), 10, options));
  const batch = (options?: SearchOptions<number>): Promise<number> =>
    microseconds(10 * CALLS, () =>
      index.searchBatch(sliceRows(queries, 0, 10 * CALLS).values, 10, options),
    );
  const oneIn = (step: number) => (id: number) => id % step === 0;
  const tenths = Array.from(
    { length: CALLS },
    (_, at) => index.search(rowOf(queries, at), 10).distances[9],
  );
  const radius = quantile(tenths, 0.5);
  return {
    search: await search(),
    'search, filter passes 1 in 2': await search({ filter: oneIn(2) }),
    'search, filter passes 1 in 20': await search({ filter: oneIn(20) }),
    'search, filter passes 1 in 1,000': await search({ filter: oneIn(1000) }),
    'search, filter of 100 ids': await search({ filter: index.ids().slice(0, 100) }),
    'search, radius': await search({ radius }),
    'search, radius, k unlimited': await eachCall(CALLS, (at) =>
      index.search(rowOf(queries, at), Infinity, { radius }),
    ),
    batch: await batch(),
    'batch, filter passes 1 in 20': await batch({ filter: oneIn(20) }),
  };
}

async function timeIndex(
  set: DataSet,
  type: VectorIndexOptions['type'],
  size: number,
  file: string,
): Promise<Times> {
  const base = sliceRows(set.base, 0, size);
  const options = { type, dimensions: base.dimensions, metric: set.metric };
  const index = new VectorIndex(options);
  const named = new VectorIndex<string>(options);
  const grown = new VectorIndex(options);
  const names = Array.from({ length: size }, (_, row) => `word-${row}`);
  const later = (at: number): ArrayLike<number> => rowOf(set.base, countOf(set.base) - 1 - at);
  const times: Times = {
    'add, all at once': await microseconds(size, () => index.add(base.values)),
    'add, all at once, string ids': await microseconds(size, () => named.add(base.values, names)),
    'addSync, one by one from empty': await eachCall(size, (row) =>
      grown.addSync(rowOf(base, row)),
    ),
    ...(await timeSearches(index, set)),
    'search, string ids': await eachCall(CALLS, (at) => named.search(rowOf(set.queries, at), 10)),
    get: await eachCall(CALLS, (at) => named.get(names[at])),
    save: await microseconds(size, () => index.save(file)),
    load: await microseconds(size, async () => (await VectorIndex.load(file)).dispose()),
    'add, one more': await eachCall(LATER_ADDS, (at) => index.add(later(at))),
    'add, replacing one': await eachCall(CALLS, (at) => named.add(later(at), [names[at]])),
    'remove, one': await eachCall(CALLS, (at) => index.remove([at])),
    'remove, half at once': await microseconds(size / 2, () =>
      named.remove(names.filter((_, row) => row % 2)),
    ),
  };
  for (const each of [index, named, grown]) each.dispose();
  return times;
}

async function startUpMs(...args: string[]): Promise<string> {
  const runs: number[] = [];
  for (let run = 0; run < 5; run++)
    runs.push((await timed(() => execFileSync(process.execPath, args, { cwd: ROOT }))).seconds);
  return rounded(1e3 * quantile(runs, 0.5));
}

async function main(): Promise<void> {
  const set = await loadSet('glove');
  const folder = mkdtempSync(join(tmpdir(), 'nbnn-bench-'));
  const columns: Times[] = [];
  try {
    for (const [type, size] of COLUMNS)
      columns.push(await timeIndex(set, type, size, join(folder, 'index')));
  } finally {
    rmSync(folder, { recursive: true });
  }
  const rows = Object.keys(columns[0]).map((path) => [
    path,
    ...columns.map((times) => rounded(times[path])),
  ]);
  console.log(
    markdownTable([
      ['µs a vector or a query', ...COLUMNS.map(([type, size]) => `${type}, ${rounded(size)}`)],
      ...rows,
    ]),
  );
  console.log(
    markdownTable([
      ['Start-up', 'ms'],
      ['Node alone', await startUpMs('-e', '0')],
      [
        '`require` and a first index',
        await startUpMs('-e', "new (require('nbnn').VectorIndex)({ dimensions: 2 })"),
      ],
      [
        '`import` and a first index',
        await startUpMs(
          '-e',
          "import('nbnn').then(({ VectorIndex }) => new VectorIndex({ dimensions: 2 }))",
        ),
      ],
      ['`nbnn --help`', await startUpMs('dist/cli/main.js', '--help')],
    ]),
  );
}

void main();
