/**
 * Merges one query's results from several shards, each sorted nearest first, and calls `take` with
 * the `k` nearest in order. Ties go to the earlier shard.
 *
 * Shard s has its results in `distances`, from `startOf(s)` up to `endOf(s)`.
 */
export function mergeNearest(
  shards: readonly { distances: ArrayLike<number> }[],
  startOf: (shard: number) => number,
  endOf: (shard: number) => number,
  k: number,
  take: (shard: number, at: number) => void,
): void {
  const next = shards.map((_, shard) => startOf(shard));
  for (let taken = 0; taken < k; taken++) {
    let best = -1;
    for (let shard = 0; shard < shards.length; shard++) {
      if (next[shard] === endOf(shard)) continue;
      if (best < 0 || shards[shard].distances[next[shard]] < shards[best].distances[next[best]]) {
        best = shard;
      }
    }
    if (best < 0) return;
    take(best, next[best]++);
  }
}
