import { createHash } from 'node:crypto';
import { NbnnError } from '../core/errors';
import { decodeImage, type DecodeOptions } from '../images/decode';
import { siftMinSize } from '../images/describe';
import { toGrey } from '../images/pixels';
import type { ImageSource, Pixels } from '../images/types';
import type { Cache } from './cache';

/** The longest side of a picture, in pixels, unless `maxSize` is given. */
export const DEFAULT_MAX_SIZE = 300;

/** The side of the square of pixels that one of a picture's `colours` covers. */
const COLOUR_CELL = 4;

/** An image, decoded and reduced as a method wants it. */
export interface Picture {
  pixels: Pixels;
  /** The same in RGB, at a quarter of the width and height. */
  colours: Pixels;
  /** Sixteen hex digits that are equal for equal pixels. */
  fingerprint: string;
  /** That of `pixels` without `colours`, which is what files of release 0.1.0 hold. */
  greyFingerprint: string;
}

/** How pictures are decoded for dense SIFT: grey, and all to one size so that scales compare. */
export function siftDecoding(
  maxSize: number | undefined,
  binSizes: readonly number[],
): DecodeOptions {
  return {
    colour: 'grey',
    maxSize: maxSize ?? DEFAULT_MAX_SIZE,
    minSize: siftMinSize(binSizes),
    enlarge: true,
  };
}

/** Decodes an image, or finds it in the cache. An unusable image gives its error. */
export async function readPicture(
  image: ImageSource,
  decoding: DecodeOptions,
  cache?: Cache,
): Promise<Picture | NbnnError> {
  const make = async (): Promise<Picture> =>
    pictureOf(await decodeImage(image, { ...decoding, colour: 'rgb' }), decoding.colour);
  try {
    return await (cache?.decoded(image, decoding, make) ?? make());
  } catch (error) {
    if (error instanceof NbnnError) return error;
    throw error;
  }
}

function pictureOf(rgb: Pixels, colour: DecodeOptions['colour']): Picture {
  const pixels = colour === 'grey' ? toGrey(rgb) : rgb;
  const colours = coarseColours(rgb);
  const hash = createHash('sha1').update(`${pixels.width} `).update(pixels.data);
  const greyFingerprint = hash.copy().digest('hex').slice(0, 16);
  const fingerprint = hash.update(colours.data).digest('hex').slice(0, 16);
  return { pixels, colours, fingerprint, greyFingerprint };
}

function coarseColours({ data: rgb, width, height }: Pixels): Pixels {
  const [columns, rows] = [width, height].map((side) => Math.ceil(side / COLOUR_CELL));
  const data = new Uint8Array(3 * columns * rows);
  for (let top = 0, to = 0; top < height; top += COLOUR_CELL) {
    const bottom = Math.min(height, top + COLOUR_CELL);
    for (let left = 0; left < width; left += COLOUR_CELL) {
      const across = Math.min(COLOUR_CELL, width - left);
      let red = 0;
      let green = 0;
      let blue = 0;
      for (let y = top; y < bottom; y++) {
        for (let at = 3 * (y * width + left), end = at + 3 * across; at < end; at += 3) {
          red += rgb[at];
          green += rgb[at + 1];
          blue += rgb[at + 2];
        }
      }
      const count = across * (bottom - top);
      data[to++] = red / count + 0.5;
      data[to++] = green / count + 0.5;
      data[to++] = blue / count + 0.5;
    }
  }
  return { data, width: columns, height: rows, channels: 3 };
}

/** Why an image that could be read gets no label. */
export function noDescriptors(name: string): NbnnError {
  return new NbnnError(
    'NO_DESCRIPTORS',
    `The image ${name} has no descriptors: it is blank, or nearly`,
  );
}
