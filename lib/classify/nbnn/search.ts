import { joinDescriptors } from '../describer';
import type { Run } from '../run';
import type { LocalSettings } from './defaults';
import type { Points } from './embedding';
import type { PointStore } from './point-store';
import { type RowFilter, searchPoints } from './points-index';
import type { Neighbours } from './vote';

/** The k + 1 nearest training points of each point of each image, from one search. */
export async function findNeighbours(
  { index, owners, embedding: { unit } }: PointStore,
  images: readonly Points[],
  settings: LocalSettings,
  run: Run,
  hidden?: RowFilter,
): Promise<Neighbours[]> {
  const width = settings.k + 1;
  const found = await searchPoints(
    index,
    joinDescriptors(images).descriptors,
    width,
    settings,
    run,
    hidden,
  );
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
