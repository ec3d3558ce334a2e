import type { ResizeOptions, SharpOptions } from 'sharp';

import { type ErrorCode, messageOf, NbnnError } from '../core/errors';
import { checkInteger } from '../core/validate';
import { checkPixelCount, IMAGE_LIMITS } from './limits';
import { openImage } from './open';
import { loadSharp } from './sharp';
import { imageName, type ImageSource, isRawImage, type Pixels } from './types';

/** Options of {@link decodeImage}. */
export interface DecodeOptions {
  /** `grey` gives one channel, `rgb` three. */
  colour: 'grey' | 'rgb';
  /** Larger images are scaled down until their longest side is this many pixels. */
  maxSize: number;
  /**
   * Smaller images are scaled up until their shortest side is this many pixels. A strip too thin
   * to meet both sizes is stretched.
   */
  minSize?: number;
  /** Also scale small images up to `maxSize`. */
  enlarge?: boolean;
  /** Crop to the central square, and scale that to `maxSize`. */
  square?: boolean;
}

type Input = Awaited<ReturnType<typeof openImage>>;

/**
 * Reads an image of any supported format, upright, flattened on white and scaled. It rejects with
 * an `NbnnError` that names the image and the cause.
 */
export async function decodeImage(image: ImageSource, options: DecodeOptions): Promise<Pixels> {
  checkInteger('maxSize', options.maxSize, 1, IMAGE_LIMITS.maxSize);
  try {
    const rgb = await scale(await openImage(image), options);
    return options.colour === 'grey' ? toGrey(rgb) : rgb;
  } catch (cause) {
    throw unreadable(image, cause);
  }
}

async function scale(input: Input, options: DecodeOptions): Promise<Pixels> {
  const { maxSize, minSize = 1, enlarge = false, square = false } = options;
  const box = { width: maxSize, height: maxSize };
  if (square) return render(input, { ...box, fit: 'cover' });

  // Asking for the size first would open every image twice, for the sake of a few.
  const fitted = await render(input, { ...box, fit: 'inside', withoutEnlargement: !enlarge });
  const growth = minSize / Math.min(fitted.width, fitted.height);
  if (growth <= 1) return fitted;
  const grown = (side: number): number =>
    Math.max(minSize, Math.min(maxSize, Math.round(side * growth)));
  return render(input, { width: grown(fitted.width), height: grown(fitted.height), fit: 'fill' });
}

async function render(input: Input, resize: ResizeOptions): Promise<Pixels> {
  const sharp = await loadSharp();
  // Cameras and editors write many files that decode well but raise a warning.
  const options: SharpOptions = { failOn: 'error', limitInputPixels: IMAGE_LIMITS.pixels };
  const source = isRawImage(input)
    ? sharp(input.data, { ...options, raw: input })
    : sharp(input, { ...options, autoOrient: true });
  try {
    const { data, info } = await source
      .flatten({ background: 'white' })
      .resize(resize)
      .raw()
      .toBuffer({ resolveWithObject: true });
    return { data, width: info.width, height: info.height, channels: 3 };
  } catch (error) {
    if (!isRawImage(input) && String(error).includes('pixel limit')) {
      const { width, height } = await sharp(input, { limitInputPixels: false }).metadata();
      checkPixelCount(width, height, IMAGE_LIMITS.pixels);
    }
    throw error;
  }
}

/** Rec. 601 luma, which is what a grey JPEG of the same picture holds. */
function toGrey({ data: rgb, width, height }: Pixels): Pixels {
  const data = new Uint8Array(width * height);
  for (let i = 0, at = 0; i < data.length; i++, at += 3) {
    data[i] = (77 * rgb[at] + 150 * rgb[at + 1] + 29 * rgb[at + 2] + 128) >> 8;
  }
  return { data, width, height, channels: 1 };
}

function unreadable(image: ImageSource, cause: unknown): NbnnError {
  const fail = (code: ErrorCode, reason: string): NbnnError =>
    new NbnnError(code, `Cannot read the image ${imageName(image)}: ${reason}`, { cause });
  if (cause instanceof NbnnError) return fail(cause.code, cause.message);
  const { code } = cause as NodeJS.ErrnoException;
  if (code === 'ENOENT') return fail('FILE_NOT_FOUND', 'there is no such file');
  // libvips repeats its complaint on further lines.
  return fail('UNREADABLE_IMAGE', messageOf(cause).trim().split('\n')[0]);
}
