import { type Metric, VectorIndex } from '../search';
import { countOf, dtypeOf, type Split } from './rows';
import type { Truth } from './score';

/** The exact neighbours of every query. */
export async function findTruth(
  { base, queries }: Split,
  metric: Metric,
  k: number,
  { threads, signal }: { threads?: number; signal?: AbortSignal } = {},
): Promise<Truth> {
  const { dimensions } = base;
  const index = new VectorIndex({
    type: 'flat',
    dimensions,
    dtype: dtypeOf(base),
    metric,
    threads,
  });
  try {
    await index.add(base.values, undefined, { signal });
    const { ids } = await index.searchBatch(queries.values, k, { signal });
    return { ids: Int32Array.from(ids), depth: Math.min(k, countOf(base)) };
  } finally {
    index.dispose();
  }
}
