// An exact batch search of bytes, as a share of what one core's dot-product instruction can do.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Random } from '../../lib/core/random';
import { simdLevel, VectorIndex } from '../../lib/search';
import { publish } from '../figures';

const [SIZE, QUERIES, REPEATS] = [1_000_000, 5000, 3];

function compilePeak(level: string): string {
  const program = join(__dirname, '../../build/scan-peak');
  const flags = [
    '-std=c++20',
    '-O3',
    `-DNBNN_LEVEL=${level}`,
    `-I${join(__dirname, '../../native')}`,
  ];
  execFileSync('c++', [...flags, join(__dirname, 'peak.cc'), '-o', program]);
  return program;
}

async function main(): Promise<void> {
  if (!['avx512', 'neon_dot'].includes(simdLevel())) {
    return console.log(`Level ${simdLevel()} has no dot-product instruction for bytes.`);
  }
  const peakProgram = compilePeak(simdLevel());
  const rows = [['Bytes', 'G distances a second', "The core's peak", 'Share']];
  const random = new Random(1);
  for (const dimensions of [64, 128]) {
    const draw = (count: number): Uint8Array =>
      new Uint8Array(count * dimensions).map(() => random.below(256));
    const index = new VectorIndex({ dimensions, dtype: 'uint8', type: 'flat', threads: 1 });
    await index.add(draw(SIZE));
    const queries = draw(QUERIES);
    let [peak, scan] = [0, 0];
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      peak = Math.max(
        peak,
        parseFloat(execFileSync(peakProgram, { encoding: 'utf8' })) / dimensions,
      );
      const start = performance.now();
      await index.searchBatch(queries, 10);
      scan = Math.max(scan, (1000 * SIZE * QUERIES) / (performance.now() - start));
    }
    const [scanRate, peakRate] = [scan, peak].map((rate) => (rate / 1e9).toFixed(2));
    rows.push([`${dimensions}`, scanRate, peakRate, `${((100 * scan) / peak).toFixed(0)}%`]);
  }
  publish({
    page: 'benchmarks',
    title: 'The scan against the hardware',
    command: 'npm run bench -- scan-peak',
    method: `An exact batch of 5,000 queries on a million random byte vectors, beside a loop of nothing but the
      dot-product instruction: the best of ${REPEATS} each, on one thread.`,
    results: [rows],
  });
}

void main();
