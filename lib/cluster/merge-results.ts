import { NbnnError } from '../core/errors';
import { show } from '../core/validate';
import type { BatchResult, Id, SearchResult } from '../search';

/** The error for shards whose ids are not unique over all of them. */
export function sharedId(id: Id): NbnnError {
  const message = `More than one shard has the id ${show(id)}: give each shard ids of its own`;
  return new NbnnError('CLUSTER_MISMATCH', message);
}

/** The `k` nearest of one query over all shards. Ties go to the earlier shard. */
export function mergeRow(shards: readonly BatchResult[], row: number, k: number): SearchResult {
  const next = shards.map(({ offsets }) => offsets[row]);
  const ids = new Set<Id>();
  const distances: number[] = [];
  while (distances.length < k) {
    let best = -1;
    shards.forEach((shard, at) => {
      if (next[at] === shard.offsets[row + 1]) return;
      if (best < 0 || shard.distances[next[at]] < shards[best].distances[next[best]]) best = at;
    });
    if (best < 0) break;
    const id = shards[best].ids[next[best]];
    if (ids.has(id)) throw sharedId(id);
    ids.add(id);
    distances.push(shards[best].distances[next[best]++]);
  }
  return { ids: [...ids], distances };
}
