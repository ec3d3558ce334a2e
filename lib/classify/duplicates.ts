import { type BatchResult, VectorIndex } from '../search';
import type { Run } from './run';
import { quantile } from './statistics';
import { FULL_CONTRAST, mirrored, THUMBNAIL_BYTES } from './thumbnail';

/** More copies than this are still joined, through each other. */
const NEAREST = 8;
/** As shares of the contrast. A new JPEG differs by less than the first, and a small copy by less than the second. */
const TOLERANCE = { least: 0.06, most: 0.25 };
/** An image's third nearest other is seldom a copy. */
const UNRELATED_RANK = 3;

/** The squared radius of copies: a quarter of the usual distance between unrelated images. */
function radiusOf({ distances, offsets }: BatchResult<number>): number {
  const unrelated = Array.from(offsets.subarray(1), (end, image) =>
    offsets[image] + UNRELATED_RANK < end
      ? distances[offsets[image] + UNRELATED_RANK]
      : FULL_CONTRAST,
  );
  const tolerance = Math.sqrt(quantile(unrelated, 0.5) / FULL_CONTRAST) / 4;
  return FULL_CONTRAST * Math.max(TOLERANCE.least, Math.min(TOLERANCE.most, tolerance)) ** 2;
}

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
  const upright = await index.searchBatch(thumbnails, NEAREST, { signal });
  const flipped = await index.searchBatch(thumbnails.map(mirrored), NEAREST, { signal });
  const radius = radiusOf(upright);
  for (const found of [upright, flipped]) {
    const { ids, distances, offsets } = found;
    images.forEach(({ label }, image) => {
      for (let at = offsets[image]; at < offsets[image + 1] && distances[at] <= radius; at++) {
        if (found === flipped && images[ids[at]].label !== label) continue;
        const [a, b] = [firstOf(image), firstOf(ids[at])];
        firsts[Math.max(a, b)] = Math.min(a, b);
      }
    });
  }
  return firsts.map((_, image) => firstOf(image));
}
