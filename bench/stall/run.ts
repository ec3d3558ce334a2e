// The longest time that the event loop stands still during each call, on a million vectors.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { collectGarbage } from '../../lib/bench/clock';
import { rounded } from '../../lib/bench/columns';
import { timed } from '../../lib/core/timed';
import { VectorIndex, type VectorIndexOptions } from '../../lib/search';
import { markdownTable } from '../markdown';
import { type DataSet, loadSet } from '../sets';

/** In milliseconds. */
interface Stall {
  longest: number;
  call: number;
}

const REPEATS = 9;
const SWEEPING_MS = 200;
const IDLE_MS = 40;

async function stallOf(call: () => Promise<unknown>): Promise<Stall> {
  await collectGarbage();
  // V8 goes on sweeping in other threads, which would take cores from the call.
  await setTimeout(SWEEPING_MS);
  let [last, longest] = [performance.now(), 0];
  const tick = (): void => {
    const now = performance.now();
    [last, longest] = [now, Math.max(longest, now - last)];
  };
  const timer = setInterval(tick, 1);
  let result: unknown;
  const { seconds } = await timed(async () => (result = await call()));
  tick();
  clearInterval(timer);
  if (result instanceof VectorIndex) result.dispose();
  return { longest, call: 1e3 * seconds };
}

/** The median share, and the worst. One time slice of the system is a tenth of a short call. */
async function longestStall(
  call: () => Promise<unknown>,
  repeats: number = REPEATS,
): Promise<string> {
  const stalls: Stall[] = [];
  while (stalls.length < repeats) stalls.push(await stallOf(call));
  const share = ({ longest, call }: Stall): number => (100 * longest) / call;
  stalls.sort((a, b) => share(a) - share(b));
  const [median, worst] = [stalls[repeats >> 1], stalls[repeats - 1]];
  const summary = `${rounded(share(median))}% of ${rounded(median.call)} ms`;
  return repeats === 1 ? summary : `${summary} (${rounded(share(worst))}%)`;
}

async function measure(
  set: DataSet,
  options: Partial<VectorIndexOptions>,
  file: string,
  ids?: string[],
): Promise<string[]> {
  const { dimensions, values } = set.base;
  const index = new VectorIndex<string>({ dimensions, dtype: 'uint8', ...options });
  const stalls = [
    await longestStall(() => index.add(values, ids), 1),
    await longestStall(() => index.searchBatch(set.queries.values, 10)),
    await longestStall(() => index.save(file)),
  ];
  index.dispose();
  stalls.push(await longestStall(() => VectorIndex.load(file)));
  return stalls;
}

async function main(): Promise<void> {
  const set = await loadSet('sift');
  const folder = mkdtempSync(join(tmpdir(), 'nbnn-bench-'));
  const file = join(folder, 'index');
  const rows = [['Index', 'Add', 'Batch of 10,000', 'Save', 'Load']];
  try {
    for (const type of ['ivf', 'kdforest', 'graph'] as const)
      rows.push([type, ...(await measure(set, { type }, file))]);
    const ids = Array.from({ length: 1e6 }, (_, row) => `patch-${row}`);
    rows.push(['ivf, string ids', ...(await measure(set, { type: 'ivf' }, file, ids))]);
  } finally {
    rmSync(folder, { recursive: true });
  }
  console.log(markdownTable(rows));
  console.log(`With nothing to do: ${await longestStall(() => setTimeout(IDLE_MS))}`);
}

void main();
