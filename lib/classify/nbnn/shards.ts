import { mergeNearest } from '../../core/merge-nearest';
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
  let filled = 0;
  const take = (shard: number, at: number): void => {
    merged.distances[filled] = shards[shard].distances[at];
    merged.classes[filled++] = shards[shard].classes[at];
  };
  for (let row = 0; row < length; row += width) {
    mergeNearest(
      shards,
      () => row,
      () => row + width,
      width,
      take,
    );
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
