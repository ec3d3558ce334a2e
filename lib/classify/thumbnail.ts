import type { Pixels } from '../images/types';
import type { Picture } from './picture';
import { mean } from './statistics';

const SIDE = 32;
const COLOUR_SIDE = 4;
/** The deviation that grey values are scaled to, which leaves a byte room for three. */
const CONTRAST = 40;
const COLOUR_GAIN = 1;

/** The length of a thumbnail. */
export const THUMBNAIL_BYTES = SIDE ** 2 + 2 * COLOUR_SIDE ** 2;

/** The squared distance within which two thumbnails show one picture: a tenth of the contrast. */
export const SAME_PICTURE = (0.1 * CONTRAST * SIDE) ** 2;

/** Averages runs of `from` values down, or spreads them out, to `to`, and transposes the result. */
function shrinkRows(values: ArrayLike<number>, from: number, to: number): Float32Array {
  const rows = values.length / from;
  const result = new Float32Array(to * rows);
  for (let cell = 0; cell < to; cell++) {
    const [start, end] = [(cell * from) / to, ((cell + 1) * from) / to];
    for (let x = Math.floor(start); x < end; x++) {
      const weight = (Math.min(end, x + 1) - Math.max(start, x)) / (end - start);
      for (let row = 0; row < rows; row++)
        result[cell * rows + row] += weight * values[row * from + x];
    }
  }
  return result;
}

function shrink(
  { data, width, height, channels }: Pixels,
  channel: number,
  side: number,
): Float32Array {
  const plane = channels === 1 ? data : new Uint8Array(width * height);
  for (let i = 0; channels > 1 && i < plane.length; i++) plane[i] = data[i * channels + channel];
  return shrinkRows(shrinkRows(plane, width, side), height, side);
}

/** A picture at 32 × 32, less its brightness and contrast, and its coarse colours. */
export function thumbnailOf({ pixels, colours }: Picture): Int8Array {
  // Green stands in for the grey of colour pixels.
  const grey = shrink(pixels, pixels.channels >> 1, SIDE);
  const brightness = mean(grey);
  const deviation = Math.sqrt(mean(grey.map((value) => (value - brightness) ** 2)));
  const [red, green, blue] = [0, 1, 2].map((channel) => shrink(colours, channel, COLOUR_SIDE));
  const values = [
    ...grey.map((value) => ((value - brightness) * CONTRAST) / Math.max(deviation, 0.01)),
    ...red.map((value, i) => COLOUR_GAIN * (value - green[i])),
    ...blue.map((value, i) => COLOUR_GAIN * (value - green[i])),
  ];
  return Int8Array.from(values, (value) => Math.max(-127, Math.min(127, Math.round(value))));
}

/** The thumbnail of the mirror image. */
export function mirrored(thumbnail: Int8Array): Int8Array {
  // Both sides are powers of two, so flipping the low bits reverses each row.
  return thumbnail.map((_, i) => thumbnail[i ^ (i < SIDE ** 2 ? SIDE - 1 : COLOUR_SIDE - 1)]);
}
