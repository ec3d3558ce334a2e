// The longest turn of the event loop during each call, in CPU time, on a million vectors.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { collectGarbage } from '../../lib/bench/clock';
import { rounded } from '../../lib/bench/columns';
import { VectorIndex, type VectorIndexOptions } from '../../lib/search';
import { publish } from '../figures';
import { type DataSet, loadSet } from '../sets';

const REPEATS = 3;

/** Milliseconds in which this thread was neither asleep nor waiting for a core. */
function busyTime(): number {
  const waited = Number(readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ')[1]) / 1e6;
  return performance.eventLoopUtilization().active - waited;
}

async function longestTurnOf(call: () => Promise<unknown>): Promise<number> {
  await collectGarbage();
  await setTimeout(1);
  let [last, longest] = [busyTime(), 0];
  const tick = (): void => {
    const now = busyTime();
    [last, longest] = [now, Math.max(longest, now - last)];
  };
  const timer = setInterval(tick, 1);
  const result = await call();
  tick();
  clearInterval(timer);
  if (result instanceof VectorIndex) await result.close();
  return longest;
}

/** The worst of some runs. */
async function longestStall(
  call: () => Promise<unknown>,
  repeats: number = REPEATS,
): Promise<string> {
  const turns: number[] = [];
  while (turns.length < repeats) turns.push(await longestTurnOf(call));
  return `${rounded(Math.max(...turns))} ms`;
}

async function measure(
  set: DataSet,
  options: Partial<VectorIndexOptions>,
  file: string,
  ids?: string[],
): Promise<string[]> {
  const { dimensions, values } = set.base;
  const metadata = ids?.map((_, row) => ({ image: row >> 10, row }));
  const index = new VectorIndex<string | number>({ dimensions, dtype: 'uint8', ...options });
  const stalls = [
    await longestStall(() => index.add(values, ids, { metadata }), 1),
    await longestStall(() => index.searchBatch(set.queries.values, 10)),
    await longestStall(() => index.save(file)),
  ];
  const doomed = index.ids().filter((_, row) => row % 20 === 0);
  stalls.push(await longestStall(() => index.remove(doomed).then(() => index.compact()), 1));
  await index.close();
  stalls.push(await longestStall(() => VectorIndex.load(file)));
  return stalls;
}

async function main(): Promise<void> {
  const set = await loadSet('sift');
  const folder = mkdtempSync(join(tmpdir(), 'nbnn-bench-'));
  const file = join(folder, 'index');
  const rows = [['Index', 'Add', 'Batch of 10,000', 'Save', 'Remove and compact', 'Load']];
  try {
    for (const type of ['ivf', 'kdforest', 'graph'] as const)
      rows.push([type, ...(await measure(set, { type }, file))]);
    const ids = Array.from({ length: 1e6 }, (_, row) => `patch-${row}`);
    rows.push([
      'ivf, string ids and metadata',
      ...(await measure(set, { type: 'ivf' }, file, ids)),
    ]);
  } finally {
    rmSync(folder, { recursive: true });
  }
  publish({
    page: 'benchmarks',
    title: 'The event loop',
    command: 'npm run bench -- stall',
    method: `The longest turn of the event loop during each call on \`sift\`, in CPU time. Calls that can be repeated
      count by the worst of ${REPEATS} runs.`,
    results: [rows],
  });
}

void main();
