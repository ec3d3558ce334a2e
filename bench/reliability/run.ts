// The index under churn, growth and load. Usage: npm run bench:reliability [-- row...]
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Random } from '../../lib/core/random';
import { type StructureType, VectorIndex } from '../../lib/search';
import { publish } from '../figures';
import { STRUCTURE_TYPES } from '../../lib/search/internal';

const dimensions = 64;
const BUILDS = 5;

const APPROXIMATE = STRUCTURE_TYPES.filter((type) => type !== 'flat');
const random = new Random(1);
const centres = Float32Array.from({ length: 1000 * dimensions }, () => random.gaussian());
const noise = Float32Array.from({ length: 2 ** 20 }, () => random.gaussian());

/** Overlapping clusters whose variance falls off over the dimensions. */
function draw(count: number): Float32Array {
  const values = new Float32Array(count * dimensions);
  for (let start = 0; start < values.length; start += dimensions) {
    const centre = random.below(1000) * dimensions;
    const [a, b] = [0, 1].map(() => random.below(noise.length - dimensions));
    for (let d = 0; d < dimensions; d++) {
      values[start + d] = (centres[centre + d] + 0.5 * (noise[a + d] + noise[b + d])) / (1 + d / 8);
    }
  }
  return values;
}

async function recallOf(index: VectorIndex, queries: Float32Array): Promise<number> {
  const truth = (await index.searchBatch(queries, 10, { checks: Infinity })).distances;
  const { distances } = await index.searchBatch(queries, 10);
  return distances.filter((found, i) => found <= truth[i - (i % 10) + 9]).length / truth.length;
}

async function churn(): Promise<void> {
  const [size, step] = [30_000, 1000];
  const queries = draw(3000);
  const rows = [['Index', 'After five replacements', 'Built anew']];
  for (const type of APPROXIMATE) {
    const index = new VectorIndex({ dimensions, type });
    const ids = await index.add(draw(size));
    // Ends between two rebuilds, with removed and merged vectors.
    for (let done = 0; done < 5 * size + 5 * step; done += step) {
      await index.add(draw(step), ids.slice(done % size, (done % size) + step));
    }
    const fresh = new VectorIndex({ dimensions, type });
    await fresh.add(ids.map((id) => index.get(id)!));
    const [after, anew] = [await recallOf(index, queries), await recallOf(fresh, queries)];
    rows.push([type, after.toFixed(3), anew.toFixed(3)]);
  }
  publish({
    page: 'benchmarks',
    title: 'Recall after churn',
    command: 'npm run bench:reliability -- churn',
    method: `30,000 clustered vectors of ${dimensions} floats are replaced five times over, 1,000 at a time, with default settings.`,
    results: [rows],
  });
}

async function buildOnce(type: StructureType, size: number): Promise<void> {
  await new VectorIndex({ dimensions, type }).add(draw(2000));
  const values = draw(size);
  const [start, before] = [performance.now(), process.memoryUsage.rss()];
  await new VectorIndex({ dimensions, type }).add(values);
  console.log(
    JSON.stringify([performance.now() - start, 1024 * process.resourceUsage().maxRSS - before]),
  );
}

/**
 * Each build has a process of its own, for its peak memory. The fastest run counts: on a virtual
 * machine, memory that the host has taken back costs five times as much to touch.
 */
function growth(): void {
  const rows = [['Index', 'Time', 'Memory']];
  for (const type of STRUCTURE_TYPES) {
    const [small, large] = ['100000', '1000000'].map((size) => {
      const args = [...process.execArgv, __filename, 'build', type, size];
      const runs = Array.from(
        { length: BUILDS },
        () => JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' })) as number[],
      );
      return runs.sort((a, b) => a[0] - b[0])[0];
    });
    const [time, memory] = [0, 1].map((i) => (large[i] / small[i]).toFixed(1));
    rows.push([type, `${time}×`, `${memory}×`]);
  }
  publish({
    page: 'benchmarks',
    title: 'Growth',
    command: 'npm run bench:reliability -- growth',
    method: `Building a million clustered vectors of ${dimensions} floats, over 100,000. The fastest of ${BUILDS} runs counts.`,
    results: [rows],
  });
}

async function p99While(
  index: VectorIndex,
  queries: Float32Array,
  goesOn: () => boolean,
): Promise<number> {
  const times: number[] = [];
  while (goesOn()) {
    const offset = (times.length * dimensions) % queries.length;
    const start = performance.now();
    index.search(queries.subarray(offset, offset + dimensions), 10);
    times.push(performance.now() - start);
    if (times.length % 8 === 0) await setImmediate();
  }
  return 1000 * Float64Array.from(times).sort()[Math.floor(0.99 * times.length)];
}

async function writer(folder: string): Promise<void> {
  const queries = draw(5000);
  const batches = Array.from({ length: 40 }, () => draw(500));
  const rows = [['Index', 'Idle, µs', 'Beside a writer, µs']];
  for (const type of APPROXIMATE) {
    const index = new VectorIndex({ dimensions, type, threads: 1 });
    await index.add(draw(100_000));
    const until = performance.now() + 500;
    const idle = await p99While(index, queries, () => performance.now() < until);
    let writing = true;
    const searching = p99While(index, queries, () => writing);
    for (const [i, batch] of batches.entries()) {
      await index.add(batch);
      if (i % 10 === 0) await index.save(join(folder, 'index'));
    }
    writing = false;
    const busy = await searching;
    rows.push([type, idle.toFixed(0), busy.toFixed(0)]);
  }
  publish({
    page: 'benchmarks',
    title: 'Searching beside a writer',
    command: 'npm run bench:reliability -- writer',
    method: `The 99th percentile of a search of 100,000 clustered vectors of ${dimensions} floats, while one thread adds and saves.`,
    results: [rows],
  });
}

async function largeFile(folder: string): Promise<void> {
  const path = join(folder, 'large');
  const index = new VectorIndex({ dimensions: 4096, type: 'flat' });
  const block = draw((4096 / dimensions) * 500);
  const rows = Array.from({ length: 270_000 }, (_, i) => block.subarray(i, i + 4096));
  await index.add(rows);
  await index.save(path);
  index.dispose();
  for (const mmap of [false, true]) {
    const opened = await VectorIndex.load(path, { mmap });
    assert.deepEqual(opened.search(rows[269_999], 1), { ids: [269_999], distances: [0] });
    opened.dispose();
  }
  console.log(`a file of ${(statSync(path).size / 1e9).toFixed(1)} GB saves, loads and maps`);
}

async function main([first, ...rest]: string[]): Promise<void> {
  if (first === 'build') return buildOnce(rest[0] as StructureType, Number(rest[1]));
  const rows = { churn, growth, writer, 'large-file': largeFile };
  const folder = mkdtempSync(join(tmpdir(), 'nbnn-'));
  try {
    for (const [name, run] of Object.entries(rows)) {
      if (first === undefined || [first, ...rest].includes(name)) await run(folder);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

void main(process.argv.slice(2));
