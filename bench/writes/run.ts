// The index under writes, with default settings. Arguments name measures and sets.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { quantile } from '../../lib/bench/clock';
import { rounded } from '../../lib/bench/columns';
import { Random } from '../../lib/core/random';
import { timed } from '../../lib/core/timed';
import { VectorIndex, type VectorIndexOptions } from '../../lib/search';
import { publish } from '../figures';
import { loadSet } from '../sets';

const SIZES = { glove: 200_000, sift: 1_000_000, mpnet: 100_000 };
const UPSERTS_PER_SECOND = 5000;
const UPSERT_SECONDS = 30;
const BATCH = 5000;

type Rows = Float32Array | Uint8Array | Int8Array;

interface Workload {
  size: number;
  create(): VectorIndex;
  rows(first: number, count: number): Rows;
  query(i: number): Rows;
}

async function workloadOf(
  name: keyof typeof SIZES,
  options: Partial<VectorIndexOptions>,
): Promise<Workload> {
  const { base, queries, metric } = await loadSet(name);
  const { dimensions } = base;
  const dtype = base.values instanceof Float32Array ? 'float32' : 'uint8';
  return {
    size: SIZES[name],
    create: () => new VectorIndex({ dimensions, metric, dtype, ...options }),
    rows: (first, count) => base.values.subarray(first * dimensions, (first + count) * dimensions),
    query: (i) =>
      queries.values.subarray((i % 10_000) * dimensions, ((i % 10_000) + 1) * dimensions),
  };
}

async function built(load: Workload): Promise<[VectorIndex, seconds: number]> {
  const index = load.create();
  return [index, (await timed(() => index.add(load.rows(0, load.size)))).seconds];
}

async function addInBatches(load: Workload): Promise<VectorIndex> {
  const index = load.create();
  for (let first = 0; first < load.size; first += BATCH) await index.add(load.rows(first, BATCH));
  await index.compact();
  return index;
}

/**
 * Microseconds for each index. They take turns, so that a slow spell of the machine falls on all
 * alike. No query was run in the few thousand before.
 */
function searchTimes(indexes: VectorIndex[], load: Workload): number[] {
  const [rounds, queries] = [9, 1000];
  const times = indexes.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, index] of indexes.entries()) {
      const start = performance.now();
      for (let i = 0; i < queries; i++) index.search(load.query(queries * round + i), 10);
      times[at].push((1000 * (performance.now() - start)) / queries);
    }
  }
  return times.map((own) => quantile(own, 0.5));
}

/** Upserts stored vectors under their own ids, at a steady rate, with a search and a batch beside each few. */
async function upsert(index: VectorIndex, load: Workload, ids: number[]): Promise<number> {
  let longest = 0;
  const start = performance.now();
  const pending = new Set<Promise<void>>();
  // A wait counts from when the call was due, so a blocked event loop counts too.
  const track = (due: number, call: Promise<unknown>): void => {
    const done = call.then(() => {
      longest = Math.max(longest, performance.now() - start - due);
      pending.delete(done);
    });
    pending.add(done);
  };
  for (let next = 0; next < ids.length; await setTimeout(1)) {
    for (
      let due;
      next < ids.length && (due = (1000 * next) / UPSERTS_PER_SECOND) <= performance.now() - start;
      next++
    ) {
      track(due, index.add(load.rows(ids[next], 1), [ids[next]]));
      if (next % 50 === 0) track(due, Promise.resolve(index.search(load.query(next / 50), 10)));
      if (next % 500 === 0)
        track(due, index.searchBatch([load.query(next), load.query(next + 1)], 10));
    }
  }
  await Promise.all(pending);
  return longest / 1000;
}

/** Until no merge is running. */
async function settle(): Promise<void> {
  for (let busy = true; busy;) {
    const start = process.cpuUsage();
    await setTimeout(500);
    busy = process.cpuUsage(start).user > 50_000;
  }
}

const MEASURES: Record<
  string,
  (load: Workload, args: string[]) => Promise<string[][]> | string[][]
> = {
  async upserts(load) {
    const [index, buildSeconds] = await built(load);
    const untouched = VectorIndex.fromBuffer(index.toBuffer());
    const half = new Random(1).shuffled([...Array(load.size).keys()]).slice(0, load.size / 2);
    const steady = half.splice(-Math.min(half.length, UPSERT_SECONDS * UPSERTS_PER_SECOND));
    for (let first = 0; first < half.length; first += BATCH) {
      const ids = half.slice(first, first + BATCH);
      await index.add(
        ids.map((id) => load.rows(id, 1)),
        ids,
      );
    }
    await settle();
    const wait = await upsert(index, load, steady);
    const [atOnce, freshThen] = searchTimes([index, untouched], load);
    await settle();
    const [settled, fresh] = searchTimes([index, untouched], load);
    untouched.dispose();
    index.dispose();
    return [
      [
        'Longest wait under upserts',
        `${rounded((100 * wait) / buildSeconds)}%`,
        `${rounded(1000 * wait)} ms; a build takes ${rounded(buildSeconds)} s`,
      ],
      [
        'Search once half is replaced',
        `${rounded(settled / fresh)}×`,
        `${rounded(settled)} µs; ${rounded(atOnce / freshThen)}× while merges ran`,
      ],
    ];
  },

  async batches(load) {
    const [whole, seconds] = await built(load);
    whole.dispose();
    const { result: index, seconds: inBatches } = await timed(() => addInBatches(load));
    index.dispose();
    return [
      [
        'Batches of 5,000 until built',
        `${rounded(inBatches / seconds)}×`,
        `${rounded(inBatches)} s`,
      ],
    ];
  },

  // In a process of its own, whose peak nothing else has raised.
  memory: (_, args) => [
    JSON.parse(
      execFileSync(process.execPath, [...process.execArgv, __filename, '--peak', ...args], {
        encoding: 'utf8',
      }),
    ) as string[],
  ],
};

async function printPeak(load: Workload): Promise<void> {
  await setTimeout(500);
  writeFileSync('/proc/self/clear_refs', '5');
  const before = process.memoryUsage.rss();
  const { bytes } = (await addInBatches(load)).stats();
  const peak = 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))![1]);
  console.log(
    JSON.stringify([
      'Peak memory while growing',
      `${rounded((peak - before) / bytes)}×`,
      `${rounded(bytes / 1e6)} MB in the end`,
    ]),
  );
}

async function main(): Promise<void> {
  const args = process.argv.slice(2);
  const chosen = <T extends string>(all: T[]): T[] =>
    all.some((name) => args.includes(name)) ? all.filter((name) => args.includes(name)) : all;
  const aims = args.filter((arg) => arg === 'throughput');
  const rows = [['Set', 'Measure', 'Result', 'Details']];
  for (const set of chosen(Object.keys(SIZES) as (keyof typeof SIZES)[])) {
    const load = await workloadOf(set, { optimizeFor: aims[0] });
    if (args.includes('--peak')) return printPeak(load);
    for (const name of chosen(Object.keys(MEASURES))) {
      for (const row of await MEASURES[name](load, [set, ...aims])) rows.push([set, ...row]);
    }
  }
  publish({
    page: 'benchmarks',
    title: 'Under writes',
    command: 'npm run bench -- writes',
    method: `Default settings and all cores, on 200,000 vectors of \`glove\`, a million of \`sift\` and 100,000 of \`mpnet\`. The wait is
      that of an upsert or a search under 5,000 upserts a second, as a share of a build. Search times are over a fresh
      build's, and loading is over one \`add\`. Peak memory is that of loading in batches and then \`compact()\`, over the
      final size: the index goes on answering while it is built anew.`,
    results: [rows],
    partial: args.length > 0,
  });
}

void main();
