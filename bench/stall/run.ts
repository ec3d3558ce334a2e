// The longest time that the event loop stands still during each call, on a million vectors.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { collectGarbage, timed } from '../../lib/bench/clock';
import { rounded } from '../../lib/bench/columns';
import { VectorIndex, type VectorIndexOptions } from '../../lib/search';
import { markdownTable } from '../markdown';
import { type DataSet, loadSet } from '../sets';

async function longestStall(call: () => Promise<unknown>): Promise<string> {
  await collectGarbage();
  let [last, longest] = [performance.now(), 0];
  const tick = (): void => {
    const now = performance.now();
    [last, longest] = [now, Math.max(longest, now - last)];
  };
  const timer = setInterval(tick, 1);
  const { seconds } = await timed(call);
  tick();
  clearInterval(timer);
  return `${rounded(longest / seconds / 10)}% (${rounded(longest)} of ${rounded(1e3 * seconds)} ms)`;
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
    await longestStall(() => index.add(values, ids)),
    await longestStall(() => index.searchBatch(set.queries.values, 10)),
    await longestStall(() => index.save(file)),
  ];
  index.dispose();
  let loaded: VectorIndex | undefined;
  stalls.push(await longestStall(async () => (loaded = await VectorIndex.load(file))));
  loaded?.dispose();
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
}

void main();
