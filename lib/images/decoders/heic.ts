import { NbnnError } from '../../core/errors';
import { checkPixelCount, IMAGE_LIMITS } from '../limits';
import type { Pixels } from '../types';

/** Unpacks the first picture of a HEIC file with the optional package heic-decode. */
export async function decodeHeic(file: Buffer): Promise<Pixels> {
  const { default: decoder } = await import('heic-decode').catch((cause: unknown) => {
    throw new NbnnError(
      'MISSING_DEPENDENCY',
      'HEIC needs an optional decoder: run "npm install heic-decode"',
      { cause },
    );
  });
  const pictures = await decoder.all({ buffer: file });
  try {
    const [picture] = pictures;
    checkPixelCount(picture.width, picture.height, IMAGE_LIMITS.unpackedPixels);
    const { data, width, height } = await picture.decode();
    return { data: new Uint8Array(data.buffer), width, height, channels: 4 };
  } finally {
    pictures.dispose();
  }
}
