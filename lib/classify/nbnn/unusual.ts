// How unlike the training images an image is, from each descriptor's distance to its nearest.
import { mean, quantile } from '../statistics';

/** A defect is small, so with one class only this share of the descriptors counts: the oddest. */
const ODDEST_SHARE = 0.01;
/** The share of an image that its map shows as ordinary. */
const ORDINARY_SHARE = 0.75;

/** The mean distance of the oddest descriptors. */
export function oddestOf(nearest: Float32Array | Float64Array): number {
  const sorted = nearest.filter(Number.isFinite).sort();
  return mean(sorted.subarray(-Math.ceil(ODDEST_SHARE * sorted.length)));
}

/** How much further each descriptor is from the training images than most of the image's are. */
export function unusualMap(nearest: Float32Array | Float64Array): Float32Array {
  const ordinary = quantile(nearest, ORDINARY_SHARE);
  return Float32Array.from(nearest, (distance) => Math.max(0, distance - ordinary));
}
