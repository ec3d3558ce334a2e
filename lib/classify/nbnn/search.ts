import type { VectorIndex } from '../../search';
import type { Run } from '../run';
import type { LocalSettings } from './defaults';
import type { Embedding, Points } from './embedding';
import type { Owners } from './owners';
import { joinPoints, searchPoints } from './points-index';
import type { Neighbours } from './vote';

/** The k + 1 nearest training points of each point of each image, from one search. */
export async function findNeighbours(
  index: VectorIndex,
  owners: Owners,
  { unit }: Embedding,
  images: readonly Points[],
  settings: LocalSettings,
  run: Run,
): Promise<Neighbours[]> {
  const width = settings.k + 1;
  const found = await searchPoints(index, joinPoints(images), width, settings, run);
  let query = 0;
  return images.map(({ count }) => {
    const distances = new Float32Array(count * width).fill(Infinity);
    const classes = new Uint16Array(count * width);
    for (let row = 0; row < count; row++, query++) {
      for (
        let at = found.offsets[query], to = row * width;
        at < found.offsets[query + 1];
        at++, to++
      ) {
        distances[to] = found.distances[at] / unit;
        classes[to] = owners.classOf(found.ids[at]);
      }
    }
    return { width, distances, classes };
  });
}
