// What NbnnVectorStore adds to the time of a search by tenant and date.
import { NbnnVectorStore } from '../../lib/adapters/langchain';
import { countOf, type Rows, rowOf, sliceRows } from '../../lib/bench/rows';
import { timed } from '../../lib/core/timed';
import { VectorIndex, type Where } from '../../lib/search';
import { publish } from '../figures';
import { loadSet } from '../sets';

const TENANTS = [10, 100];
const QUERIES = 2000;
const ROUNDS = 7;
const K = 10;

function plainRows(rows: Rows): number[][] {
  return Array.from({ length: countOf(rows) }, (_, row) => Array.from(rowOf(rows, row)));
}

async function compare(
  vectors: number[][],
  queries: number[][],
  tenants: number,
): Promise<string[]> {
  const documents = vectors.map((_, row) => ({
    id: `${row}`,
    pageContent: `A text of about the length of a definition, in row ${row}`,
    metadata: { tenant: `t${row % tenants}`, at: new Date(row) },
  }));
  const unused = (): never => {
    throw new Error('The vectors are given');
  };
  await using store = new NbnnVectorStore({ embedQuery: unused, embedDocuments: unused });
  await store.addVectors(vectors, documents);
  using index = new VectorIndex<string>({ dimensions: vectors[0].length, metric: 'cosine' });
  const metadata = documents.map((each) => ({ ...each.metadata, text: each.pageContent }));
  await index.add(
    vectors,
    documents.map(({ id }) => id),
    { metadata },
  );

  const since = new Date(vectors.length / 2);
  const searches: ((query: number[], where: Where) => unknown)[] = [
    (query, where) => store.similaritySearchVectorWithScore(query, K, where),
    (query, where) => index.search(query, K, { where, metadata: true }),
    (query, where) => index.search(query, K, { where }),
  ];
  const times = searches.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, search] of searches.entries()) {
      const { seconds } = await timed(async () => {
        for (const [row, query] of queries.entries()) {
          const found = search(query, { tenant: `t${row % tenants}`, at: { $gte: since } });
          if (found instanceof Promise) await found;
        }
      });
      times[at].push((1e6 * seconds) / queries.length);
    }
  }
  const [ours, ...others] = times.map((each) => each.sort((a, b) => a - b)[ROUNDS >> 1]);
  const ratios = others.map((time) => `${time.toFixed(1)} (${(ours / time).toFixed(2)}×)`);
  return [`${50 / tenants}%`, ours.toFixed(1), ...ratios];
}

async function main(): Promise<void> {
  const set = await loadSet('mpnet');
  const [vectors, queries] = [plainRows(set.base), plainRows(sliceRows(set.queries, 0, QUERIES))];
  const rows = [['Pass', 'LangChain, µs', 'VectorIndex with metadata', 'VectorIndex, ids only']];
  for (const tenants of TENANTS) rows.push(await compare(vectors, queries, tenants));
  publish({
    page: 'benchmarks-store',
    title: 'LangChain',
    command: 'npm run bench -- langchain',
    method: `A search of \`mpnet\` by tenant and date, with k = ${K}: the median of ${ROUNDS} rounds of ${QUERIES} queries.
      In brackets is LangChain's time over that of the same search on \`VectorIndex\`.`,
    results: [rows],
  });
}

void main();
