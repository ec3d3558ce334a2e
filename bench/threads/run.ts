// What a second thread gains, in building and in batch search.
import { quantile } from '../../lib/bench/clock';
import { rounded } from '../../lib/bench/columns';
import { sliceRows } from '../../lib/bench/rows';
import { timed } from '../../lib/core/timed';
import { type StructureType, VectorIndex } from '../../lib/search';
import { publish } from '../figures';
import { type DataSet, loadSet } from '../sets';

const REPEATS = 3;
const SIZES: [StructureType, number][] = [
  ['ivf', 1_000_000],
  ['graph', 100_000],
];

async function buildAndSearch(
  set: DataSet,
  type: StructureType,
  size: number,
  threads: number,
): Promise<number[]> {
  const { dimensions, values } = sliceRows(set.base, 0, size);
  const index = new VectorIndex({ type, dimensions, dtype: 'uint8', threads });
  const build = await timed(() => index.add(values));
  const search = await timed(() => index.searchBatch(set.queries.values, 10));
  index.dispose();
  return [build.seconds, search.seconds];
}

async function main(): Promise<void> {
  const set = await loadSet('sift');
  const rows = [['Index', 'Build', 'Batch of 10,000']];
  for (const [type, size] of SIZES) {
    const runs: number[][][] = [[], []];
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      for (const threads of [1, 2])
        runs[threads - 1].push(await buildAndSearch(set, type, size, threads));
    }
    const cells = [0, 1].map((step) => {
      const [one, two] = runs.map((times) =>
        quantile(
          times.map((seconds) => seconds[step]),
          0.5,
        ),
      );
      return `${rounded(one / two)}× (${rounded(one)} s, ${rounded(two)} s)`;
    });
    rows.push([`${type}, ${rounded(size)}`, ...cells]);
  }
  publish({
    page: 'benchmarks',
    title: 'Two threads',
    command: 'npm run bench -- threads',
    method: `\`sift\` with default settings: the gain, and then the time on one thread and on two. Each is the median of ${REPEATS}.`,
    results: [rows],
  });
}

void main();
