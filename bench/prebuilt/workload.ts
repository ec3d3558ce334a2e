// Times each kind of native work on one thread, and prints the seconds as JSON.
import { clusteredRows } from '../../lib/bench/clustered';
import { describe } from '../../lib/images/describe';
import { VectorIndex } from '../../lib/search';

const [SIZE, QUERIES, DIMENSIONS, K] = [30_000, 2000, 128, 10];
const SEARCH_PASSES = 3;
const CHECKS = { flat: undefined, kdforest: 2048, ivf: 2048, graph: 1024 };

const seconds: Record<string, number> = {};

async function time(row: string, passes: number, work: () => unknown): Promise<void> {
  for (let pass = 0; pass < passes; pass++) {
    const start = performance.now();
    await work();
    seconds[row] = Math.min(seconds[row] ?? Infinity, (performance.now() - start) / 1000);
  }
}

async function timeIndex(type: keyof typeof CHECKS, all: Float32Array | Uint8Array): Promise<void> {
  const dtype = all instanceof Uint8Array ? 'uint8' : 'float32';
  const queries = all.subarray(SIZE * DIMENSIONS);
  const options = {
    dimensions: DIMENSIONS,
    type,
    dtype,
    checks: CHECKS[type],
    threads: 1,
  } as const;
  const index = new VectorIndex(options);
  const build = (): unknown => index.add(all.subarray(0, SIZE * DIMENSIONS));
  await (type === 'flat' ? build() : time(`${type}, ${dtype}: build`, 1, build));
  if (type !== 'graph') {
    await time(`${type}, ${dtype}: batch`, SEARCH_PASSES, () => index.searchBatch(queries, K));
  }
  if (type !== 'flat') {
    await time(`${type}, ${dtype}: one at a time`, SEARCH_PASSES, () => {
      for (let at = 0; at < queries.length; at += DIMENSIONS) {
        index.search(queries.subarray(at, at + DIMENSIONS), K);
      }
    });
  }
  index.dispose();
}

async function main(): Promise<void> {
  const floats = clusteredRows(SIZE + QUERIES, DIMENSIONS, 0).values as Float32Array;
  const bytes = new Uint8Array(Uint8ClampedArray.from(floats, (value) => 128 + 20 * value).buffer);
  for (const type of ['flat', 'kdforest', 'ivf', 'graph'] as const) {
    await timeIndex(type, bytes);
    await timeIndex(type, floats);
  }
  const grey = {
    data: bytes.subarray(0, 300 * 225),
    width: 300,
    height: 225,
    channels: 1,
  } as const;
  await time('dense SIFT', 60, () => describe(grey, { step: 3, binSizes: [4, 6, 9] }));
  console.log(JSON.stringify(seconds));
}

void main();
