import { checkInteger } from '../../core/validate';
import { sum } from '../statistics';
import type { Shard } from '../shard';
import type { ClassStatistics, Neighbours } from './vote';

/** The most parts of a model or an index. */
export const MAX_SHARDS = 65_536;

/** The nearest over all shards, from each shard's nearest for the same image. */
export function mergeNeighbours(shards: readonly Neighbours[]): Neighbours {
  const { width } = shards[0];
  const { length } = shards[0].distances;
  const merged = { width, distances: new Float32Array(length), classes: new Uint16Array(length) };
  const next = new Uint32Array(shards.length);
  for (let at = 0; at < length; at++) {
    if (at % width === 0) next.fill(at);
    let best = 0;
    for (let shard = 1; shard < shards.length; shard++) {
      if (shards[shard].distances[next[shard]] < shards[best].distances[next[best]]) best = shard;
    }
    merged.distances[at] = shards[best].distances[next[best]];
    merged.classes[at] = shards[best].classes[next[best]++];
  }
  return merged;
}

/** The statistics of a whole model, from those of all its shards. */
export function mergeClassStatistics(shards: readonly ClassStatistics[]): ClassStatistics {
  const classSizes = shards[0].labels.map((_, c) =>
    sum(shards.map((shard) => shard.classSizes[c])),
  );
  return { ...shards[0], classSizes, shard: undefined };
}

/** Checks and copies the `shard` option. */
export function checkShard(shard: Shard): Shard {
  const count = checkInteger('shard.count', shard?.count, 1, MAX_SHARDS);
  return { index: checkInteger('shard.index', shard.index, 0, count - 1), count };
}
