import type { Pixels } from '../images/types';
import type { Picture } from './picture';
import { mean } from './statistics';

const SIDE = 32;
const COLOUR_SIDE = 4;
/** The deviation that grey values are scaled to, which leaves a byte room for three. */
const CONTRAST = 40;
/** Scans and JPEG files of grey pictures stray from grey by less than this. */
const LEAST_COLOUR = 3;

/** The length of a thumbnail. */
export const THUMBNAIL_BYTES = SIDE ** 2 + 2 * COLOUR_SIDE ** 2;

/** The squared distance of thumbnails that differ by as much as a picture's own contrast. */
export const FULL_CONTRAST = (CONTRAST * SIDE) ** 2;

/** Averages `from` rows down, or spreads them out, to `to`, and transposes the result. */
function shrinkRows(values: Float32Array, from: number, to: number): Float32Array {
  const length = values.length / from;
  const result = new Float32Array(length * to);
  for (let cell = 0; cell < to; cell++) {
    const [start, end] = [(cell * from) / to, ((cell + 1) * from) / to];
    for (let row = Math.floor(start); row < end; row++) {
      const weight = (Math.min(end, row + 1) - Math.max(start, row)) / (end - start);
      for (let i = 0; i < length; i++) result[i * to + cell] += weight * values[row * length + i];
    }
  }
  return result;
}

/** A small square of each channel. */
function shrink({ data, width, height, channels }: Pixels, side: number): Float32Array[] {
  const squares = shrinkRows(shrinkRows(new Float32Array(data), height, side), width, side);
  return Array.from({ length: channels }, (_, c) =>
    squares.subarray(c * side ** 2, (c + 1) * side ** 2),
  );
}

/** A picture at 32 × 32, less its brightness and contrast, and its coarse colours. */
export function thumbnailOf({ pixels, colours }: Picture): Int8Array {
  // Green stands in for the grey of colour pixels.
  const grey = shrink(pixels, SIDE)[pixels.channels >> 1];
  const brightness = mean(grey);
  const deviation = Math.sqrt(mean(grey.map((value) => (value - brightness) ** 2)));
  const [red, green, blue] = shrink(colours, COLOUR_SIDE);
  const gain = CONTRAST / Math.max(deviation, 0.01);
  const values = new Float32Array(THUMBNAIL_BYTES);
  values.set(grey.map((value) => (value - brightness) * gain));
  values.set(
    [red, blue].flatMap((plane) => Array.from(plane, (value, i) => value - green[i])),
    SIDE ** 2,
  );
  return new Int8Array(values.map((value) => Math.max(-127, Math.min(127, Math.round(value)))));
}

/** Whether a thumbnail's picture is more than grey. */
export function hasColour(thumbnail: Int8Array): boolean {
  return thumbnail.subarray(SIDE ** 2).some((value) => Math.abs(value) >= LEAST_COLOUR);
}

/** The thumbnail of the mirror image. */
export function mirrored(thumbnail: Int8Array): Int8Array {
  // Both sides are powers of two, so flipping the low bits reverses each row.
  return thumbnail.map((_, i) => thumbnail[i ^ (i < SIDE ** 2 ? SIDE - 1 : COLOUR_SIDE - 1)]);
}
