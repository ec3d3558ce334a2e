// Colour is appended to each SIFT descriptor, and a projection keeps the two parts apart.
import { COLOUR_DIMENSIONS, SIFT_DIMENSIONS } from '../images/describe';
import type { Projection } from '../images/project';
import type { AnyDescriptors } from './sample-descriptors';

/** The byte that stands for no colour. */
const GREY = 128;

/** The length of a SIFT descriptor with its colour. */
export const COLOUR_SIFT_DIMENSIONS = SIFT_DIMENSIONS + COLOUR_DIMENSIONS;

/** The SIFT part of descriptors that may have colour. */
export function siftPart({ count, dimensions, descriptors }: AnyDescriptors): Float32Array {
  const sift = new Float32Array(count * SIFT_DIMENSIONS);
  for (let i = 0; i < count; i++) {
    sift.set(
      descriptors.subarray(i * dimensions, i * dimensions + SIFT_DIMENSIONS),
      i * SIFT_DIMENSIONS,
    );
  }
  return sift;
}

/** Rows of a projection that pass on the colour of each quarter of a patch. */
export function quarterColours(gain: number): number[][] {
  return Array.from({ length: COLOUR_DIMENSIONS }, (_, row) =>
    Array.from({ length: COLOUR_DIMENSIONS }, (_, i) => (i === row ? gain : 0)),
  );
}

/** Rows that pass on the colour of the whole patch. */
export function patchColour(gain: number): number[][] {
  return [0, 1].map((axis) =>
    Array.from({ length: COLOUR_DIMENSIONS }, (_, i) => (i % 2 === axis ? gain / 4 : 0)),
  );
}

/** Widens a projection of SIFT to take colour too, and appends rows that act on the colour. */
export function takingColour(
  sift: Pick<Projection, 'mean' | 'matrix'>,
  colourRows: readonly number[][],
): Pick<Projection, 'mean' | 'matrix'> {
  const axes = sift.matrix.length / SIFT_DIMENSIONS;
  const mean = new Float32Array(COLOUR_SIFT_DIMENSIONS).fill(GREY);
  mean.set(sift.mean);
  const matrix = new Float32Array((axes + colourRows.length) * mean.length);
  for (let row = 0; row < axes; row++) {
    matrix.set(
      sift.matrix.subarray(row * SIFT_DIMENSIONS, (row + 1) * SIFT_DIMENSIONS),
      row * mean.length,
    );
  }
  colourRows.forEach((row, i) => matrix.set(row, (axes + i) * mean.length + SIFT_DIMENSIONS));
  return { mean, matrix };
}
