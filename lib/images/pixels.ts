import type { Pixels } from './types';

/** An outline of at least this luma would vanish on white. */
const LIGHT_OUTLINE = 224;

/** Rec. 601 luma, which is what a grey JPEG of the same picture holds. */
function luma(rgb: Uint8Array, at: number): number {
  return (77 * rgb[at] + 150 * rgb[at + 1] + 29 * rgb[at + 2] + 128) >> 8;
}

/** Whether all pixels are the same. */
export function isFlat({ data, channels }: Pixels): boolean {
  for (let i = channels; i < data.length; i++) if (data[i] !== data[i - channels]) return false;
  return true;
}

/** The luma of RGB pixels. Where colours differ and their luma does not, a channel that shows it. */
export function toGrey({ data: rgb, width, height }: Pixels): Pixels {
  const data = new Uint8Array(width * height);
  const grey: Pixels = { data, width, height, channels: 1 };
  for (let i = 0; i < data.length; i++) data[i] = luma(rgb, 3 * i);
  if (!isFlat(grey)) return grey;
  const channel = rgb.findIndex((value, i) => value !== rgb[i % 3]) % 3;
  for (let i = 0; channel >= 0 && i < data.length; i++) data[i] = rgb[3 * i + channel];
  return grey;
}

/** RGBA pixels on white, or on black if their outline is light. */
export function flatten(pixels: Pixels): Pixels {
  const { data: rgba, width, height } = pixels;
  const ground = hasLightOutline(pixels) ? 0 : 255;
  const data = new Uint8Array(3 * width * height);
  for (let from = 0, to = 0; to < data.length; from += 4) {
    const opacity = rgba[from + 3] / 255;
    for (let c = 0; c < 3; c++) data[to++] = ground + opacity * (rgba[from + c] - ground) + 0.5;
  }
  return { data, width, height, channels: 3 };
}

/** Averages the luma on the more opaque side of each step in alpha. */
function hasLightOutline({ data, width }: Pixels): boolean {
  let excess = 0;
  const weigh = (a: number, b: number): void => {
    const step = data[a + 3] - data[b + 3];
    if (step !== 0) excess += Math.abs(step) * (luma(data, step > 0 ? a : b) - LIGHT_OUTLINE);
  };
  for (let at = 4, row = 4 * width; at < data.length; at += 4) {
    if (at % row > 0) weigh(at, at - 4);
    if (at >= row) weigh(at, at - row);
  }
  return excess > 0;
}

/** Multiplies each pixel's difference from a colour, until the largest is half of the range. */
export function amplify(pixels: Pixels, colour: ArrayLike<number>): Pixels {
  const { data, channels } = pixels;
  const difference = (i: number): number => data[i] - colour[i % channels];
  const gain = 128 / data.reduce((most, _, i) => Math.max(most, Math.abs(difference(i))), 1);
  const amplified = new Uint8ClampedArray(data.length).map(
    (_, i) => colour[i % channels] + Math.max(1, gain) * difference(i),
  );
  return { ...pixels, data: Buffer.from(amplified.buffer) };
}
