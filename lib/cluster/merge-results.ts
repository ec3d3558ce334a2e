import { NbnnError } from '../core/errors';
import { mergeNearest } from '../core/merge-nearest';
import { show } from '../core/validate';
import type { BatchResult, Id, Metadata, SearchResult } from '../search';

/** The error for shards whose ids are not unique over all of them. */
export function sharedId(id: Id): NbnnError {
  const message = `More than one shard has the id ${show(id)}: give each shard ids of its own`;
  return new NbnnError('CLUSTER_MISMATCH', message);
}

/** The `k` nearest of one query over all shards. */
export function mergeRow(shards: readonly BatchResult[], row: number, k: number): SearchResult {
  const ids = new Set<Id>();
  const distances: number[] = [];
  const metadata: (Metadata | undefined)[] = [];
  const startOf = (shard: number): number => shards[shard].offsets[row];
  const endOf = (shard: number): number => shards[shard].offsets[row + 1];
  mergeNearest(shards, startOf, endOf, k, (shard, at) => {
    const id = shards[shard].ids[at];
    if (ids.has(id)) throw sharedId(id);
    ids.add(id);
    distances.push(shards[shard].distances[at]);
    metadata.push(shards[shard].metadata?.[at]);
  });
  return { ids: [...ids], distances, metadata };
}
