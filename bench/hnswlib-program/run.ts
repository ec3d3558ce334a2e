// One program of hnswlib-node, run on it and on nbnn/hnswlib: add, search, save, load.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import hnswlibNode from 'hnswlib-node';
import { rounded } from '../../lib/bench/columns';
import { countOf, drawRows, pickRows, rowOf, type Rows, sliceRows } from '../../lib/bench/rows';
import { Scorer } from '../../lib/bench/score';
import { findTruth } from '../../lib/bench/truth';
import { timed } from '../../lib/core/timed';
import type { Metric } from '../../lib/search';
import nbnn from '../../lib/adapters/hnswlib';
import { keepToCores } from '../cores';
import { publish } from '../figures';
import { loadSet, type SetName } from '../sets';

const SIZES: [SetName, number][] = [
  ['glove', 2000],
  ['glove', 30_000],
  ['sift', 30_000],
  ['mpnet', 15_000],
  ['fashion-mnist', 15_000],
];
const QUERIES = 1000;
const K = 10;
const EFS = [10, 100];

function plainRows(rows: Rows): number[][] {
  return Array.from({ length: countOf(rows) }, (_, row) => Array.from(rowOf(rows, row)));
}

interface Outcome {
  /** Of adding, of the searches at each ef, and of saving and loading. */
  seconds: number[];
  found: Int32Array[];
}

async function program(
  { HierarchicalNSW }: typeof hnswlibNode,
  metric: Metric,
  points: number[][],
  queries: number[][],
  file: string,
): Promise<Outcome> {
  const index = new HierarchicalNSW(metric, points[0].length);
  const adding = await timed(() => {
    index.initIndex(points.length);
    points.forEach((point, label) => index.addPoint(point, label));
    // The first search is where nbnn indexes the points.
    index.searchKnn(queries[0], K);
  });
  const searches = [];
  for (const ef of EFS) {
    index.setEf(ef);
    searches.push(
      await timed(() => queries.flatMap((query) => index.searchKnn(query, K).neighbors)),
    );
  }
  const files = await timed(() => {
    index.writeIndexSync(file);
    new HierarchicalNSW(metric, points[0].length).readIndexSync(file);
  });
  return {
    seconds: [adding, ...searches, files].map(({ seconds }) => seconds),
    found: searches.map(({ result }) => Int32Array.from(result)),
  };
}

async function compare(name: SetName, size: number, file: string): Promise<string[]> {
  const { metric, ...set } = await loadSet(name);
  const split = {
    base: pickRows(set.base, drawRows(set.base, size, 0)),
    queries: sliceRows(set.queries, 0, QUERIES),
  };
  const scorer = new Scorer(split, metric, await findTruth(split, metric, K));
  const [points, queries] = [plainRows(split.base), plainRows(split.queries)];
  const theirs = await program(hnswlibNode, metric, points, queries, file);
  const ours = await program(nbnn, metric, points, queries, file);
  const sum = ({ seconds }: Outcome): number => seconds.reduce((a, b) => a + b);
  const recalls = EFS.map((_, at) =>
    [ours, theirs].map(({ found }) => scorer.recall(found[at], K).toFixed(3)),
  );
  return [
    `${name}, ${rounded(size)}`,
    `${rounded(sum(theirs) / sum(ours))}× (${rounded(sum(ours))} s, ${rounded(sum(theirs))} s)`,
    ...ours.seconds.map((seconds, at) => `${rounded(theirs.seconds[at] / seconds)}×`),
    ...recalls.map((pair) => pair.join(', ')),
  ];
}

async function main(): Promise<void> {
  // hnswlib-node has one thread, so ours gets one core.
  keepToCores(1);
  const folder = mkdtempSync(join(tmpdir(), 'nbnn-bench-'));
  const rows = [
    [
      'Points',
      'Whole program (ours, theirs)',
      'Add',
      ...EFS.map((ef) => `Search, ef ${ef}`),
      'Save and load',
      ...EFS.map((ef) => `Recall, ef ${ef}`),
    ],
  ];
  try {
    for (const [name, size] of SIZES) rows.push(await compare(name, size, join(folder, 'index')));
  } finally {
    rmSync(folder, { recursive: true });
  }
  publish({
    page: 'benchmarks',
    title: 'The same program on hnswlib-node',
    command: 'npm run bench -- hnswlib-program',
    method: `The program adds the points, runs 1,000 queries at \`ef\` 10 and at 100, saves and loads. It runs once on
      [\`nbnn/hnswlib\`](hnswlib.md) and once on hnswlib-node, on one core. Our saving waits for the disk. A ratio says how
      many times as fast nbnn is, and each pair is ours, then theirs.`,
    results: [rows],
  });
}

void main();
