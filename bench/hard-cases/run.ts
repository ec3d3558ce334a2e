// Recall and cost with default settings on hard cases. Arguments name cases and types.
import { rounded } from '../../lib/bench/columns';
import { type IndexType, type SearchOptions, VectorIndex } from '../../lib/search';
import { markdownTable } from '../markdown';
import { HARD_CASES, type HardCase, type Question, type Row } from './cases';

const TYPES: IndexType[] = ['ivf', 'kdforest', 'graph', 'auto'];

interface Answers {
  distances: number[][];
  microseconds: number;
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

async function measure(name: string, types: IndexType[]): Promise<string[][]> {
  const hard = await HARD_CASES[name]();
  const [flat, flatSeconds] = await build(hard, hard.rows, 'flat');
  const indexes: VectorIndex[] = [];
  const builds: string[] = [];
  for (const type of types) {
    const [index, seconds] = await build(hard, hard.rows, type);
    const usual = hard.ordinary && (await build(hard, hard.ordinary, type));
    usual?.[0].dispose();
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
    const cells = indexes.map((index) => {
      const found = ask(index, question, radii);
      return `${recallOf(found, truth).toFixed(3)}, ${rounded(found.microseconds / truth.microseconds)}×`;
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
  for (const name of chosen(Object.keys(HARD_CASES))) rows.push(...(await measure(name, types)));
  console.log('Each cell is the recall, and the time over that of flat.\n');
  console.log(markdownTable(rows));
}

void main();
