import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quantile } from '../../lib/bench/clock';
import { clusteredRows } from '../../lib/bench/clustered';
import { sum } from '../../lib/classify/statistics';
import { VectorIndex } from '../../lib/search';
import { kill } from '../../test/cluster/redis-server';
import { publish } from '../figures';
import { madeOnce, megabytes } from './common';

const DIMENSIONS = 384;
const VECTORS = 520_000;
const QUERIES = 1000;
const REPEATS = 5;

const draw = (count: number): Float32Array =>
  clusteredRows(count, DIMENSIONS, 0).values as Float32Array;

/** An `ivf` index of 1 GB, and queries from the same clusters that are not in it. */
export async function largeIndex(): Promise<[index: string, queries: string]> {
  const index = await madeOnce('large.nbnn', async (path) => {
    using large = new VectorIndex({ dimensions: DIMENSIONS, type: 'ivf' });
    await large.add(draw(QUERIES + VECTORS).subarray(QUERIES * DIMENSIONS));
    await large.save(path);
  });
  return [index, await madeOnce('queries.f32', (path) => writeFile(path, draw(QUERIES)))];
}

async function probe(mode: 'mapped' | 'loaded', count: number): Promise<[ChildProcess, number]> {
  const [index, queries] = await largeIndex();
  const child = fork(join(__dirname, 'probe.cjs'), [index, mode, queries, `${count}`], {
    execArgv: [],
  });
  const [milliseconds] = await once(child, 'message');
  return [child, milliseconds];
}

async function firstResult(): Promise<string[]> {
  const times = { mapped: [] as number[], loaded: [] as number[] };
  for (let repeat = 0; repeat <= REPEATS; repeat++) {
    for (const mode of ['loaded', 'mapped'] as const) {
      const [child, milliseconds] = await probe(mode, 1);
      await kill(child);
      // The first round warms the page cache.
      if (repeat > 0) times[mode].push(milliseconds);
    }
  }
  const [mapped, loaded] = [quantile(times.mapped, 0.5), quantile(times.loaded, 0.5)];
  return [
    'From opening to one result',
    `${mapped.toFixed(1)} ms mapped, ${loaded.toFixed(0)} ms loaded`,
  ];
}

function proportionalBytes({ pid }: ChildProcess): number {
  return (
    1024 * Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1])
  );
}

async function sharedMemory(): Promise<string[]> {
  const children: ChildProcess[] = [];
  const totals: number[] = [];
  try {
    while (children.length < 4) {
      children.push((await probe('mapped', QUERIES))[0]);
      totals.push(sum(children.map(proportionalBytes)));
    }
  } finally {
    await Promise.all(children.map((child) => kill(child)));
  }
  const [one, , , four] = totals;
  return [
    'Summed PSS of processes that map it',
    `${megabytes(one)} for one, ${megabytes(four)} for four`,
  ];
}

export async function mappedFiles(): Promise<void> {
  const size = megabytes(statSync((await largeIndex())[0]).size);
  publish({
    page: 'benchmarks',
    title: 'Mapped files',
    command: 'npm run bench:scaling -- mapped',
    method: `An \`ivf\` index of 520,000 clustered vectors of ${DIMENSIONS} floats, in a file of ${size}. Times are the median of ${REPEATS}, with
      the file in the system's cache. Memory is read after ${QUERIES} queries in each process.`,
    results: [[['What', 'Result'], await firstResult(), await sharedMemory()]],
  });
}
