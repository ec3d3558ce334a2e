// What a folder costs: durable upserts against zvec and LanceDB, opening, and searching.
// Usage: run.ts [upserts | opening]... [--set NAME]
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { countOf, rowOf, sliceRows } from '../../lib/bench/rows';
import { timed } from '../../lib/core/timed';
import { VectorIndex } from '../../lib/search';
import { CACHE } from '../cache';
import { publish } from '../figures';
import { type Cases, makeCases } from '../filters/cases';
import { folderOf } from '../filters/folders';
import { type Opened, STORES } from '../filters/stores';
import { type DataSet, loadSet, type SetName } from '../sets';

const CALLERS = 32;
const UPSERT_SECONDS = 6;
const QUERIES = 2000;
const ROUNDS = 5;

const SEARCH_EVERY_MS = 100;

const RUNS = [
  { title: 'nbnn', name: 'nbnn', isDurable: true },
  { title: 'nbnn, while it is searched', name: 'nbnn', isDurable: true, isSearched: true },
  { title: 'zvec, with its log synced', name: 'zvec', isDurable: true, synced: /\.wal$/ },
  { title: 'zvec as it comes', name: 'zvec' },
  { title: 'LanceDB as it comes', name: 'LanceDB' },
];

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1];

/** Syncs the files that changed since its last call, and the folders with a new one. */
function syncerOf(folder: string, pattern: RegExp): () => void {
  const known = new Map<string, string>();
  const sync = (path: string): void => {
    const file = fs.openSync(path, 'r');
    fs.fdatasyncSync(file);
    fs.closeSync(file);
  };
  const visit = (parent: string): void => {
    let hasNew = false;
    for (const entry of fs.readdirSync(parent, { withFileTypes: true })) {
      const path = join(parent, entry.name);
      if (entry.isDirectory()) visit(path);
      if (!entry.isFile() || !pattern.test(path)) continue;
      const { size, mtimeMs } = fs.statSync(path);
      hasNew ||= !known.has(path);
      if (known.get(path) !== `${size} ${mtimeMs}`) sync(path);
      known.set(path, `${size} ${mtimeMs}`);
    }
    if (hasNew) sync(parent);
  };
  visit(folder);
  return () => visit(folder);
}

/** The callers that wait together share one sync, as they do in nbnn. */
function withSharedSync(upsert: Opened['upsert'], sync: () => void): Opened['upsert'] {
  let next: Promise<void> | undefined;
  return async (...values) => {
    await upsert(...values);
    await (next ??= setImmediate().then(() => {
      next = undefined;
      sync();
    }));
  };
}

async function upserts(set: DataSet, cases: Cases, scratch: string): Promise<string[][]> {
  const rows = [['Store', 'Survives a power cut', 'Upserts a second', 'Longest wait, ms']];
  for (const { title, name, isDurable, synced, isSearched } of RUNS) {
    const folder = join(scratch, 'upserts');
    fs.cpSync(await folderOf(name, set, cases), folder, { recursive: true });
    execFileSync('sync', ['--file-system', folder]);
    const store = await STORES[name].open(folder, set.metric);
    const upsert = synced ? withSharedSync(store.upsert, syncerOf(folder, synced)) : store.upsert;
    let [count, longest] = [0, 0];
    const end = performance.now() + 1e3 * UPSERT_SECONDS;
    const call = async (): Promise<void> => {
      for (let start; (start = performance.now()) < end;) {
        const row = (7919 * count) % countOf(set.base);
        const vector = new Float32Array(rowOf(set.base, (104_729 * ++count) % countOf(set.base)));
        await upsert(row, vector, cases.fieldsOf(row));
        longest = Math.max(longest, performance.now() - start);
      }
    };
    const [search] = store.searches(cases.filters.at(-1)!);
    const searching = setInterval(() => isSearched && search(cases.queries[0]), SEARCH_EVERY_MS);
    const { seconds } = await timed(() => Promise.all(Array.from({ length: CALLERS }, call)));
    clearInterval(searching);
    rows.push([title, isDurable ? 'yes' : 'no', (count / seconds).toFixed(0), longest.toFixed(0)]);
    await store.close();
    fs.rmSync(folder, { recursive: true });
  }
  return rows;
}

async function opening(set: DataSet, cases: Cases, scratch: string): Promise<string[][]> {
  const [folder, file] = [await folderOf('nbnn', set, cases), join(scratch, 'index')];
  {
    await using index = await VectorIndex.open(folder);
    await index.save(file);
  }
  const ways: Record<string, () => Promise<VectorIndex>> = {
    'A full load': () => VectorIndex.load(file),
    'A folder': () => VectorIndex.open(folder),
    'A folder, readOnly': () => VectorIndex.open(folder, { readOnly: true }),
  };
  const batch = sliceRows(set.queries, 0, QUERIES);
  const queries = Array.from({ length: QUERIES }, (_, row) => rowOf(batch, row));
  const figures = Object.keys(ways).map(() => [[], [], []] as number[][]);
  for (const [way, open] of Object.values(ways).entries()) {
    for (let round = 0; round < ROUNDS; round++) {
      const { result: index, seconds } = await timed(open);
      figures[way][0].push(1e3 * seconds);
      figures[way][1].push(1e3 * (await timed(() => index.search(queries[round], 10))).seconds);
      await index.close();
    }
  }
  const indexes = await Promise.all(Object.values(ways).map((open) => open()));
  await setTimeout(1000);
  for (let round = -1; round < ROUNDS; round++) {
    for (const [way, index] of indexes.entries()) {
      const { seconds } = await timed(() => queries.forEach((query) => index.search(query, 10)));
      if (round >= 0) figures[way][2].push((1e6 * seconds) / QUERIES);
    }
  }
  await Promise.all(indexes.map((index) => index.close()));
  const medians = figures.map((each) => each.map(median));
  return [
    ['', 'Opening, ms', 'First search, ms', 'Warm search, µs'],
    ...Object.keys(ways).map((way, at) => [
      way,
      ...medians[at].map((value, column) => {
        const ratio =
          at > 0 && column !== 1 ? ` (${(value / medians[0][column]).toPrecision(3)}×)` : '';
        return value.toFixed(1) + ratio;
      }),
    ]),
  ];
}

const PARTS = {
  opening: {
    measure: opening,
    title: 'Opening',
    method: `Each figure is the median of ${ROUNDS}, with the files in the system's cache. A full load reads the
      saved file. A warm search is one of ${QUERIES} queries with no filter.`,
  },
  upserts: {
    measure: upserts,
    title: 'Durable upserts',
    method: `For ${UPSERT_SECONDS} seconds, ${CALLERS} callers each replace one vector and its fields, and wait for that before the
      next. All have every core. The peers leave indexing the new vectors to a later call, and nbnn does it in the
      background: at once if it is searched, here every ${SEARCH_EVERY_MS} ms, and otherwise when many are waiting.

      Under \`strace\`, neither peer syncs before it answers, and neither has an option to. So for equal guarantees
      the benchmark syncs zvec's \`.wal\` files, once for all the callers that wait, as nbnn does its log. LanceDB's
      commits conflict, so the upserts that wait are sent as one.`,
  },
};

async function main(): Promise<void> {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: { set: { type: 'string', default: 'mpnet' } },
  });
  const set = await loadSet(flags.set as SetName);
  const cases = await makeCases(set);
  const scratch = fs.mkdtempSync(join(CACHE, 'durability-'));
  try {
    for (const [name, { measure, title, method }] of Object.entries(PARTS)) {
      if (positionals.length > 0 && !positionals.includes(name)) continue;
      publish({
        page: 'benchmarks-store',
        title: `${title} on \`${flags.set}\``,
        command: `npx tsx bench/durability/run.ts ${name} --set ${flags.set}`,
        method,
        results: [await measure(set, cases, scratch)],
      });
    }
  } finally {
    fs.rmSync(scratch, { recursive: true });
  }
}

void main();
