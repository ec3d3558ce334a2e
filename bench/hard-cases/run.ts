// Recall and cost with default settings on hard cases. Arguments name cases and types.
import { quantile } from '../../lib/bench/clock';
import { rounded } from '../../lib/bench/columns';
import { type IndexType, type SearchOptions, VectorIndex } from '../../lib/search';
import { publish } from '../figures';
import { markdownTable } from '../markdown';
import { HARD_CASES, type HardCase, type Question, type Row } from './cases';

const TYPES: IndexType[] = ['ivf', 'kdforest', 'graph', 'auto'];

interface Answers {
  distances: number[][];
  microseconds: number;
}

/** What one type did over all cases. Times are over those of flat, or of ordinary data. */
interface Tally {
  recalls: number[];
  times: number[];
  builds: number[];
}

/** With its CPU seconds. */
async function build(
  { metric }: HardCase,
  rows: Row[],
  type: IndexType,
): Promise<[VectorIndex, number]> {
  const index = new VectorIndex({ dimensions: rows[0].length, metric, type });
  const start = process.cpuUsage();
  await index.add(rows);
  const { user, system } = process.cpuUsage(start);
  return [index, (user + system) / 1e6];
}

function ask(
  index: VectorIndex,
  { queries, k = 10, options }: Question,
  radii?: number[],
): Answers {
  const optionsOf = (i: number): SearchOptions<number> => ({ ...options, radius: radii?.[i] });
  const start = performance.now();
  const distances = queries.map(
    (query, i) => index.search(query, radii ? Infinity : k, optionsOf(i)).distances,
  );
  return { distances, microseconds: (1000 * (performance.now() - start)) / queries.length };
}

function recallOf(found: Answers, truth: Answers): number {
  const shares = truth.distances.map(
    (wanted, i) =>
      found.distances[i].filter((distance) => distance <= wanted.at(-1)!).length / wanted.length,
  );
  return shares.reduce((sum, share) => sum + share) / shares.length;
}

async function measure(name: string, tallies: Map<IndexType, Tally>): Promise<string[][]> {
  const hard = await HARD_CASES[name]();
  const [flat, flatSeconds] = await build(hard, hard.rows, 'flat');
  const indexes: VectorIndex[] = [];
  const builds: string[] = [];
  for (const [type, tally] of tallies) {
    const [index, seconds] = await build(hard, hard.rows, type);
    const usual = hard.ordinary && (await build(hard, hard.ordinary, type));
    usual?.[0].dispose();
    if (usual) tally.builds.push(seconds / usual[1]);
    indexes.push(index);
    builds.push(
      `${rounded(seconds)} s${usual ? `, ${rounded(seconds / usual[1])}×` : ''}${type === 'auto' ? `, ${index.stats().type}` : ''}`,
    );
  }
  const rows = [[name, 'build', `${rounded(flatSeconds)} s`, ...builds]];
  for (const question of hard.questions) {
    for (const index of [flat, ...indexes]) await question.before?.(index);
    const radii = question.byRadius
      ? ask(flat, question).distances.map((distances) => distances.at(-1)!)
      : undefined;
    const truth = ask(flat, question, radii);
    const cells = [...tallies.values()].map(({ recalls, times }, at) => {
      const found = ask(indexes[at], question, radii);
      recalls.push(recallOf(found, truth));
      times.push(found.microseconds / truth.microseconds);
      return `${recalls.at(-1)!.toFixed(3)}, ${rounded(times.at(-1)!)}×`;
    });
    rows.push([name, question.name, `${rounded(truth.microseconds)} µs`, ...cells]);
  }
  for (const index of [flat, ...indexes]) index.dispose();
  return rows;
}

async function main(): Promise<void> {
  const chosen = <T extends string>(all: T[]): T[] => {
    const named = all.filter((name) => process.argv.includes(name));
    return named.length > 0 ? named : all;
  };
  const types = chosen(TYPES);
  const rows = [['Case', 'Queries', 'flat', ...types]];
  const tallies = new Map<IndexType, Tally>(
    types.map((type) => [type, { recalls: [], times: [], builds: [] }]),
  );
  for (const name of chosen(Object.keys(HARD_CASES))) rows.push(...(await measure(name, tallies)));
  console.log('Each cell is the recall, and the time over that of flat.\n');
  console.log(markdownTable(rows));
  const all = [...tallies.values()];
  publish({
    page: 'benchmarks',
    title: 'Hard queries',
    command: 'npm run bench -- hard-cases',
    method: `Default settings, 30,000 to 100,000 vectors, and ${all[0].times.length} sets of queries, each asked once and one query at a time. They
      are unlike the data, far from what a filter or removals leave, among copies and near-copies, from new families or
      after drift, with k up to 1,000 or a radius. The command prints every case.`,
    results: [
      [
        ['Over all cases', ...types.map((type) => `\`${type}\``)],
        ['Least recall', ...all.map(({ recalls }) => Math.min(...recalls).toFixed(3))],
        [
          'Time over that of `flat`: median; worst',
          ...all.map(
            ({ times }) => `${rounded(quantile(times, 0.5))}×; ${rounded(Math.max(...times))}×`,
          ),
        ],
        [
          'Build over that of ordinary data, worst',
          ...all.map(({ builds }) => `${rounded(Math.max(0, ...builds))}×`),
        ],
      ],
    ],
    partial: process.argv.length > 2,
  });
}

void main();
