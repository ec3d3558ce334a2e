import { NbnnError } from '../core/errors';

/** The largest images that are read. Anything larger is refused from its header. */
export const IMAGE_LIMITS = {
  /** Pixels of a JPEG, PNG, WebP, GIF, TIFF or AVIF file, or of raw pixels. */
  pixels: 2 ** 28,
  /** Pixels of a BMP, PNM or HEIC file, or of a file with unusual samples: each is unpacked whole before it is scaled. */
  unpackedPixels: 2 ** 27,
  /** Bands of a TIFF file. */
  bands: 1024,
  /** Bytes of an image file. */
  fileBytes: 2 ** 31 - 1,
  /** The largest `maxSize`: the longest side of an image after scaling. */
  maxSize: 4096,
  /** The largest bin of dense SIFT, in pixels. */
  binSize: 128,
  /** How many bin sizes dense SIFT takes. */
  binSizes: 32,
  /** Patches of one image, which is 1 GiB of descriptors. */
  patches: 2 ** 23,
} as const;

/** Refuses an image of more than `limit` pixels. */
export function checkPixelCount(width: number, height: number, limit: number): void {
  if (width * height <= limit) return;
  const megapixels = Math.floor(limit / 1e6);
  throw new NbnnError(
    'LIMIT_EXCEEDED',
    `its ${width}x${height} pixels are over the limit of ${megapixels} megapixels`,
  );
}
