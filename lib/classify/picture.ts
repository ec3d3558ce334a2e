import { createHash } from 'node:crypto';
import { NbnnError } from '../core/errors';
import { decodeImage, type DecodeOptions } from '../images/decode';
import { siftMinSize } from '../images/describe';
import type { ImageSource, Pixels } from '../images/types';

/** The longest side of a picture, in pixels, unless `maxSize` is given. */
export const DEFAULT_MAX_SIZE = 300;

/** An image, decoded and reduced as a method wants it. */
export interface Picture {
  pixels: Pixels;
  /** Sixteen hex digits that are equal for equal pixels. */
  fingerprint: string;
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

/** Decodes an image and takes its fingerprint. */
export async function readPicture(image: ImageSource, decoding: DecodeOptions): Promise<Picture> {
  const pixels = await decodeImage(image, decoding);
  const hash = createHash('sha1').update(`${pixels.width} `).update(pixels.data);
  return { pixels, fingerprint: hash.digest('hex').slice(0, 16) };
}

/** Why an image that could be read gets no label. */
export function noDescriptors(name: string): NbnnError {
  return new NbnnError(
    'NO_DESCRIPTORS',
    `The image ${name} has no descriptors: it is blank, or nearly`,
  );
}
