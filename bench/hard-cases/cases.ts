// Data and queries on which an approximate index tends to lose recall or time.
import { Random } from '../../lib/core/random';
import type { Metric, SearchOptions, VectorIndex } from '../../lib/search';
import { loadSet, type SetName } from '../sets';

export type Row = Float32Array;

export interface Question {
  name: string;
  queries: Row[];
  k?: number;
  options?: SearchOptions<number>;
  /** Search by a radius that holds `k` results, and not for `k`. */
  byRadius?: boolean;
  /** A write that comes first. It stays for the later questions. */
  before?: (index: VectorIndex) => Promise<unknown>;
}

export interface HardCase {
  metric: Metric;
  rows: Row[];
  /** As many of the same kind, with nothing hard about them. */
  ordinary?: Row[];
  questions: Question[];
}

const QUERIES = 200;
const random = new Random(7);

const list = <T>(count: number, make: (i: number) => T): T[] =>
  Array.from({ length: count }, (_, i) => make(i));
const noise = (dimensions: number, scale: number = 1): Row =>
  new Float32Array(dimensions).map(() => scale * random.gaussian());
const scaled = (row: Row, factor: number): Row => row.map((value) => value * factor);
const unit = (row: Row): Row => scaled(row, 1 / Math.hypot(...row));
const dot = (a: Row, b: Row): number => a.reduce((sum, value, i) => sum + value * b[i], 0);
const near = (row: Row, scale: number): Row =>
  row.map((value) => value + scale * random.gaussian());
const meanOf = (rows: Row[]): Row =>
  rows[0].map((_, d) => rows.reduce((sum, row) => sum + row[d], 0) / rows.length);

async function real(name: SetName, size: number): Promise<{ rows: Row[]; queries: Row[] }> {
  const { base, queries } = await loadSet(name);
  const rowsOf = ({ values, dimensions }: typeof base, count: number): Row[] =>
    list(Math.min(count, values.length / dimensions), (i) =>
      Float32Array.from(values.subarray(i * dimensions, (i + 1) * dimensions)),
    );
  return { rows: rowsOf(base, size), queries: rowsOf(queries, 10_000) };
}

/** The numbers of the rows, the nearest to `topic` first. */
function byNearness(rows: Row[], topic: Row): number[] {
  const cosines = rows.map((row) => dot(row, topic) / Math.sqrt(dot(row, row)));
  return [...rows.keys()].sort((a, b) => cosines[b] - cosines[a]);
}

function strangeQuestions(rows: Row[], queries: Row[]): Question[] {
  const some = queries.slice(0, QUERIES);
  const gaussian = list(QUERIES, () => noise(rows[0].length));
  const meansOf = (count: number, from: Row[]): Row[] =>
    list(QUERIES, () => meanOf(list(count, () => from[random.below(from.length)])));
  return [
    { name: 'ordinary', queries: queries.slice(0, 1000) },
    { name: 'k = 1', queries: queries.slice(0, 1000), k: 1 },
    { name: 'k = 100', queries: some, k: 100 },
    { name: 'radius of 10', queries: some, byRadius: true },
    { name: 'Gaussian', queries: gaussian },
    { name: 'Gaussian, k = 100', queries: gaussian, k: 100 },
    { name: 'Gaussian, k = 1,000', queries: gaussian.slice(0, 30), k: 1000 },
    { name: 'Gaussian, radius of 30', queries: gaussian, k: 30, byRadius: true },
    { name: 'means of ten', queries: meansOf(10, queries) },
    { name: 'means of two stored', queries: meansOf(2, rows) },
    { name: 'means of four stored', queries: meansOf(4, rows) },
    { name: 'negated', queries: some.map((query) => scaled(query, -1)) },
    {
      name: 'differences',
      queries: some.map((query, i) => query.map((value, d) => value - queries[i + QUERIES][d])),
    },
  ];
}

async function realText(name: SetName, metric: Metric): Promise<HardCase> {
  const { rows, queries } = await real(name, 100_000);
  const order = byNearness(rows, queries[3]);
  const topical = byNearness(queries, queries[3])
    .slice(0, QUERIES)
    .map((i) => queries[i]);
  const furthest = (share: number): number[] => order.slice(Math.round((1 - share) * rows.length));
  return {
    metric,
    rows,
    questions: [
      ...strangeQuestions(rows, queries),
      ...[0.99, 0.9, 0.5, 0.2].map((share) => ({
        name: `filter keeps the furthest ${100 * share}%`,
        queries: topical,
        options: { filter: furthest(share) },
      })),
      ...[0.1, 0.4].map((share) => ({
        name: `filter keeps the first ${100 * share}%`,
        queries: queries.slice(0, QUERIES),
        options: { filter: list(share * rows.length, (i) => i) },
      })),
      {
        name: 'nearest 9% removed',
        queries: topical,
        before: (index) => index.remove(order.slice(0, 0.09 * rows.length)),
      },
      {
        name: 'nearest 19% removed',
        queries: topical,
        before: (index) => index.remove(order.slice(0, 0.19 * rows.length)),
      },
      { name: 'the same, compacted', queries: topical, before: (index) => index.compact() },
    ],
  };
}

async function withLongVector(): Promise<HardCase> {
  const { rows, queries } = await real('glove', 100_000);
  const some = queries.slice(0, QUERIES);
  return {
    metric: 'ip',
    rows: rows.with(77, scaled(rows[77], 100)),
    ordinary: rows,
    questions: [1, 0.001].map((length) => ({
      name: `queries of length ${length}`,
      queries: some.map((query) => scaled(unit(query), length)),
    })),
  };
}

async function withCopies(): Promise<HardCase> {
  const { rows, queries } = await real('glove', 50_000);
  return {
    metric: 'cosine',
    rows: rows.map((row, i) => (i % 10 === 0 ? row : rows[5000])),
    ordinary: rows,
    questions: [
      { name: 'ordinary', queries: queries.slice(0, QUERIES) },
      { name: 'near the copies', queries: list(20, () => near(rows[5000], 0.1)) },
    ],
  };
}

async function withNearCopies(crowds: number, size: number): Promise<HardCase> {
  const { rows, queries } = await real('mpnet', 30_000);
  const copyOf = (crowd: number): Row => near(rows[crowd], 0.05 / Math.sqrt(768));
  const copies = list(crowds * size, (i) => copyOf(i % crowds));
  const selves = list(QUERIES, (i) => copies[Math.floor((i * copies.length) / QUERIES)]);
  return {
    metric: 'cosine',
    rows: random.shuffled([...rows.slice(0, rows.length - copies.length), ...copies]),
    ordinary: rows,
    questions: [
      { name: 'ordinary', queries: queries.slice(0, QUERIES) },
      { name: 'themselves, k = 1', queries: selves, k: 1 },
      { name: 'new copies', queries: list(QUERIES, (i) => copyOf(i % crowds)) },
      {
        name: 'the whole crowd by radius',
        queries: selves.slice(0, 30),
        k: size + 1,
        byRadius: true,
      },
      { name: 'the crowd and beyond', queries: selves.slice(0, 30), k: 2 * size },
    ],
  };
}

function families(count: number, size: number, tightness: number): HardCase {
  const centre = (): Row => noise(64).map((value, d) => value / (1 + d / 12));
  const rows = list(count, centre).flatMap((middle) => list(size, () => near(middle, tightness)));
  const strangers = list(QUERIES, centre);
  const arrivals = list(rows.length / 5, centre);
  return {
    metric: 'l2',
    rows,
    ordinary: list(rows.length, centre),
    questions: [
      {
        name: 'known families',
        queries: list(QUERIES, () => near(rows[random.below(rows.length)], tightness)),
      },
      { name: 'new families', queries: strangers },
      { name: 'new families, k = 1,000', queries: strangers.slice(0, 30), k: 1000 },
      {
        name: 'after a fifth more of another kind',
        queries: strangers,
        before: (index) => index.add(arrivals),
      },
    ],
  };
}

function clusters(): HardCase {
  const centres = list(200, () => noise(64, 3));
  return {
    metric: 'l2',
    rows: list(50_000, (i) => near(centres[i % 200], 1)),
    questions: [
      { name: 'known clusters', queries: list(QUERIES, (i) => near(centres[i], 1)) },
      { name: 'new clusters', queries: list(QUERIES, () => near(noise(64, 3), 1)) },
    ],
  };
}

export const HARD_CASES: Record<string, () => HardCase | Promise<HardCase>> = {
  'glove-cosine': () => realText('glove', 'cosine'),
  'glove-ip': () => realText('glove', 'ip'),
  'glove-l2': () => realText('glove', 'l2'),
  'mpnet-ip': () => realText('mpnet', 'ip'),
  'one-long-vector': withLongVector,
  copies: withCopies,
  'near-copies-200': () => withNearCopies(1, 200),
  'near-copies-2000': () => withNearCopies(1, 2000),
  'near-copies-20x500': () => withNearCopies(20, 500),
  'families-600': () => families(600, 80, 0.05),
  'families-100': () => families(100, 500, 0.15),
  clusters,
};
