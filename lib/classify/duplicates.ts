import { VectorIndex } from '../search';
import type { Run } from './run';
import { mirrored, SAME_PICTURE, THUMBNAIL_BYTES } from './thumbnail';

/** More copies than this are still joined, through each other. */
const NEAREST = 8;

/**
 * For each image, the number of the first that shows the same picture, at whatever size, quality or
 * exposure. A mirror image counts under the same label only: it may be what tells two classes apart.
 */
export async function findDuplicates(
  images: readonly { thumbnail: Int8Array; label: string }[],
  { threads, signal }: Run,
): Promise<number[]> {
  const firsts = [...images.keys()];
  const firstOf = (image: number): number => {
    while (firsts[image] !== image) image = firsts[image] = firsts[firsts[image]];
    return image;
  };
  const thumbnails = images.map(({ thumbnail }) => thumbnail);
  using index = new VectorIndex({
    dimensions: THUMBNAIL_BYTES,
    dtype: 'int8',
    optimizeFor: 'throughput',
    checks: 2000,
    threads,
  });
  await index.add(thumbnails, undefined, { signal });
  for (const queries of [thumbnails, thumbnails.map(mirrored)]) {
    const { ids, offsets } = await index.searchBatch(queries, NEAREST, {
      radius: SAME_PICTURE,
      signal,
    });
    images.forEach(({ label }, image) => {
      for (const other of ids.slice(offsets[image], offsets[image + 1])) {
        if (queries !== thumbnails && images[other].label !== label) continue;
        const [a, b] = [firstOf(image), firstOf(other)];
        firsts[Math.max(a, b)] = Math.min(a, b);
      }
    });
  }
  return firsts.map((_, image) => firstOf(image));
}
