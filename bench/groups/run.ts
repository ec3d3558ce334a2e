// searchGroups, knnGraph and kmeans beside their peers, on one core, with k = 10.
//
//   tsx bench/groups/run.ts groups [cranfield|wordnet-tokens|dinov2-images]... [--without NAMES]
//   tsx bench/groups/run.ts storage|one|knn-graph|kmeans [SET]... [--size N] [--clusters N]
//
// With no arguments it runs every task. With --peer-queries 0, only nbnn runs. --without takes
// the names of peers, and `default` for nbnn's default index, whose build takes longest.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { Rows } from '../../lib/bench/rows';
import { mean, sum } from '../../lib/classify/statistics';
import { Random } from '../../lib/core/random';
import { kmeans, VectorIndex, type VectorIndexOptions } from '../../lib/search';
import { CACHE } from '../cache';
import { keepToCores } from '../cores';
import { publish } from '../figures';
import { loadSet, type SetName } from '../sets';
import type { GroupedRows } from '../sets/embed';
import { type GroupSetName, loadGroupSet } from '../sets/groups';
import { recallOf, runPeer, timed, type Trial } from './peers';

const K = 10;
const MOST_QUERIES = 225;
const CHUNKS_PER_DOCUMENT = 10;
/** The same as in peers.py. */
const GRAPH_STRIDE = 30;

const { values: flags, positionals } = parseArgs({
  options: {
    'peer-queries': { type: 'string', default: '30' },
    without: { type: 'string', default: '' },
    size: { type: 'string', default: '30000' },
    clusters: { type: 'string', default: '256' },
  },
  allowPositionals: true,
});
const peerQueries = Number(flags['peer-queries']);
const isLeftOut = (name: string): boolean => flags.without.split(',').includes(name);

async function peer<T>(name: string, ...task: Parameters<typeof runPeer>): Promise<Trial<T>[]> {
  const isWanted = peerQueries > 0 && !isLeftOut(name);
  const trials = isWanted ? await runPeer<T>(...task) : [];
  return trials.map((trial) => ({ ...trial, setting: `${name}, ${trial.setting}` }));
}

async function lesserOfTwo<T>(setting: string, work: () => Promise<T>): Promise<Trial<T>> {
  const [first, second] = [await timed(setting, work), await timed(setting, work)];
  return first.seconds < second.seconds ? first : second;
}

function runsOf({ values, dimensions, counts }: GroupedRows): GroupedRows['values'][] {
  let end = 0;
  return Array.from(counts, (count) => values.subarray(end, (end += count * dimensions)));
}

async function indexOf(
  { values, dimensions, counts }: GroupedRows,
  options: Partial<VectorIndexOptions> = {},
): Promise<VectorIndex> {
  const index = new VectorIndex({ dimensions, metric: 'cosine', threads: 1, ...options });
  const metadata = Array.from(counts, (_, document) => ({ document }));
  await index.add(values, undefined, { metadata, runs: counts });
  return index;
}

/** The first pass makes the codes of the groups. */
async function searchEach(
  setting: string,
  index: VectorIndex,
  queries: GroupedRows['values'][],
  checks?: number,
): Promise<Trial<number[][]>> {
  await index.searchGroups(queries[0], K, { by: 'document', checks: Infinity });
  return timed(setting, async () => {
    const found: number[][] = [];
    for (const query of queries) {
      const { groups } = await index.searchGroups(query, K, { by: 'document', checks });
      found.push(groups as number[]);
    }
    return found;
  });
}

function ndcgOf(found: number[][], relevant?: number[][]): string {
  if (found.length !== relevant?.length) return '';
  const gain = (hits: boolean[]): number => sum(hits.map((hit, i) => +hit / Math.log2(i + 2)));
  const each = found.map(
    (list, i) =>
      gain(list.map((document) => relevant[i].includes(document))) /
      gain(relevant[i].slice(0, K).map(() => true)),
  );
  return mean(each).toFixed(4);
}

function describe(
  { setting, seconds, found }: Trial<number[][]>,
  truth: number[][],
  relevant?: number[][],
): string[] {
  const milliseconds = ((1000 * seconds) / found.length).toFixed(2);
  return [setting, milliseconds, recallOf(found, truth).toFixed(3), ndcgOf(found, relevant)];
}

async function groups(name: string): Promise<string[][]> {
  const set = await loadGroupSet(name as GroupSetName);
  const queries = runsOf(set.queries).slice(0, MOST_QUERIES);
  using lists = await indexOf(set.documents, { optimizeFor: 'throughput' });
  using index = isLeftOut('default') ? undefined : await indexOf(set.documents);
  const trials = [
    await searchEach('nbnn, exact', lists, queries, Infinity),
    ...(index ? [await searchEach('nbnn, default', index, queries)] : []),
    await searchEach("nbnn, optimizeFor: 'throughput'", lists, queries),
    ...(await peer<number[][]>('maxsim-cpu', 'maxsim', set.folder, peerQueries)),
    ...(await peer<number[][]>('LanceDB', 'lance', set.folder, peerQueries)),
    ...(await peer<number[][]>('fast-plaid', 'plaid', set.folder, peerQueries)),
  ];
  return [
    ['Search', 'ms a query', 'Recall', 'nDCG@10'],
    ...trials.map((trial) => describe(trial, trials[0].found, set.relevant)),
  ];
}

async function storage(name: string): Promise<string[][]> {
  const { documents, queries, relevant } = await loadGroupSet(name as GroupSetName);
  using whole = await indexOf(documents, { type: 'flat' });
  const truth = (await searchEach('', whole, runsOf(queries))).found;
  const table = [['Options', 'ms a query', 'Recall', 'nDCG@10', 'Bytes a token', 'Saved']];
  for (const recall of [0.95, 0.8, 0.5, 0.3]) {
    using index = await indexOf(documents, { storage: 'compact', type: 'ivf', recall });
    const trial = await searchEach(`compact, ivf, recall ${recall}`, index, runsOf(queries));
    const bytes = [index.stats().bytes, index.toBuffer().length].map((all) => all / index.size);
    table.push([...describe(trial, truth, relevant), ...bytes.map((each) => each.toFixed(0))]);
  }
  return table;
}

/** Consecutive vectors stand in for the chunks of a document. */
async function inChunks(name: SetName): Promise<{ documents: GroupedRows; queries: Rows }> {
  const { base, queries } = await loadSet(name);
  const size = base.values.length / base.dimensions;
  const counts = new Int32Array(Math.ceil(size / CHUNKS_PER_DOCUMENT)).map((_, document) =>
    Math.min(CHUNKS_PER_DOCUMENT, size - document * CHUNKS_PER_DOCUMENT),
  );
  return { documents: { ...base, counts }, queries };
}

/** Each time is the least of three passes. */
async function one(name: string): Promise<string[][]> {
  const { documents, queries } = await (name === 'mpnet'
    ? inChunks(name)
    : loadGroupSet(name as GroupSetName));
  using index = await indexOf(documents);
  const rows = new Random(0).shuffled(runsOf({ ...queries, counts: new Int32Array(5000).fill(1) }));
  const truth = (await searchEach('', index, rows.slice(0, 200), Infinity)).found;
  const [plain, grouped]: Trial<number[][]>[][] = [[], []];
  for (let pass = 0; pass < 3; pass++) {
    plain.push(await timed('search', async () => rows.map((row) => index.search(row, K).ids)));
    grouped.push(await searchEach('searchGroups', index, rows));
  }
  const [search, searchGroups] = [plain, grouped].map(
    (trials) => (1e6 * Math.min(...trials.map(({ seconds }) => seconds))) / rows.length,
  );
  const recall = recallOf(grouped[0].found.slice(0, truth.length), truth).toFixed(3);
  return [
    ['search, µs', 'searchGroups, µs', 'Ratio', 'Recall of groups'],
    [search.toFixed(1), searchGroups.toFixed(1), (searchGroups / search).toFixed(2), recall],
  ];
}

async function knnGraph(name: string): Promise<string[][]> {
  const { values, dimensions } = (await loadSet(name as SetName)).base;
  const size = Math.min(Number(flags.size), values.length / dimensions);
  const base = { values: values.subarray(0, size * dimensions), dimensions };
  const sample = Array.from({ length: Math.ceil(size / GRAPH_STRIDE) }, (_, i) => i * GRAPH_STRIDE);
  const trials: Trial<number[][]>[] = [];
  let truth: number[][] = [];
  for (const optimizeFor of ['latency', 'throughput'] as const) {
    using index = await indexOf({ ...base, counts: Int32Array.of(size) }, { optimizeFor });
    const trial = await lesserOfTwo(`nbnn, ${index.stats().type}`, () => index.knnGraph(K));
    const { ids } = trial.found;
    trials.push({ ...trial, found: sample.map((id) => [...ids.slice(id * K, (id + 1) * K)]) });
    const rows = sample.map((id) => index.get(id)!);
    const exact = (await index.searchBatch(rows, K + 1, { checks: Infinity })).ids;
    truth = sample.map((own, i) =>
      [...exact.slice(i * (K + 1), (i + 1) * (K + 1))].filter((id) => id !== own).slice(0, K),
    );
  }
  // Of each of faiss's indexes, the least effort that is enough.
  const enough = (await peer<number[][]>('faiss', 'knn-graph', join(CACHE, name), size)).filter(
    ({ found }) => recallOf(found, truth) >= 0.95,
  );
  for (const kind of ['HNSW', 'IVF'])
    trials.push(...enough.filter(({ setting }) => setting.includes(kind)).slice(0, 1));
  return [
    [`The first ${size} vectors`, 'Seconds', 'Recall'],
    ...trials.map(({ setting, seconds, found }) => [
      setting,
      seconds.toFixed(3),
      recallOf(found, truth).toFixed(3),
    ]),
  ];
}

/** Of the vectors at unit length, as the peer reads them. */
async function clusters(name: string): Promise<string[][]> {
  const { values, dimensions } = (await loadSet(name as SetName)).base;
  const rows = Float32Array.from(values);
  for (let first = 0; first < rows.length; first += dimensions) {
    const row = rows.subarray(first, first + dimensions);
    const length = Math.hypot(...row);
    row.forEach((value, d) => (row[d] = value / length));
  }
  const k = Number(flags.clusters);
  const ours = await lesserOfTwo('nbnn', () => kmeans(rows, k, { dimensions, threads: 1 }));
  const { centroids, assignments } = ours.found;
  const centreAt = (i: number): number =>
    centroids[assignments[Math.floor(i / dimensions)] * dimensions + (i % dimensions)];
  const error = rows.reduce((total, value, i) => total + (value - centreAt(i)) ** 2, 0);
  const trials = [
    { ...ours, found: error / assignments.length },
    ...(await peer<number>('faiss', 'kmeans', join(CACHE, name), k)),
  ];
  return [
    [`k = ${k}`, 'Seconds', 'Mean squared distance'],
    ...trials.map(({ setting, seconds, found }) => [setting, seconds.toFixed(2), found.toFixed(5)]),
  ];
}

const TASKS = {
  groups: {
    measure: groups,
    sets: ['cranfield', 'wordnet-tokens'],
    title: 'Many query vectors',
    method: `Recall is of the exact top ${K} groups. The peers run the first ${peerQueries} queries.`,
  },
  storage: {
    measure: storage,
    sets: ['cranfield'],
    title: 'Compact groups',
    method: 'Bytes are those of `stats()` after the searches, and those of the saved file.',
  },
  one: {
    measure: one,
    sets: ['cranfield', 'wordnet-tokens', 'dinov2-images', 'mpnet'],
    title: 'One query vector',
    method: `The least of three passes over 5,000 queries. In a set with no documents, a group is ${CHUNKS_PER_DOCUMENT} consecutive vectors.`,
  },
  'knn-graph': {
    measure: knnGraph,
    sets: ['glove'],
    title: 'The kNN graph',
    method: `Each index is already built, and each time is the lesser of two. faiss gets the least effort that reaches a recall of 0.95, and its time is
      scaled up from every ${GRAPH_STRIDE}th vector.`,
  },
  kmeans: {
    measure: clusters,
    sets: ['mpnet'],
    title: 'k-means',
    method: 'Each time is the lesser of two, and includes assigning every vector to its centroid.',
  },
};

async function main([chosen, ...given]: string[]): Promise<void> {
  if (chosen && !(chosen in TASKS)) throw new Error(`The tasks are ${Object.keys(TASKS)}`);
  keepToCores(1);
  const options = process.argv.slice(2).filter((word) => !positionals.includes(word));
  for (const [task, { measure, sets, title, method }] of Object.entries(TASKS)) {
    if (chosen && chosen !== task) continue;
    for (const set of given.length > 0 ? given : sets) {
      publish({
        page: 'benchmarks-store',
        title: `${title} on \`${set}\``,
        command: ['npx tsx bench/groups/run.ts', task, set, ...options].join(' '),
        method,
        results: [await measure(set)],
        partial: peerQueries === 0,
      });
    }
  }
}

void main(positionals);
