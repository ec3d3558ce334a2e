import { open, readFile, stat } from 'node:fs/promises';
import { isUint8Array, isUint8ClampedArray } from 'node:util/types';

import { NbnnError } from '../core/errors';
import { asStillAvif } from './decoders/avif';
import { decodeBmp } from './decoders/bmp';
import { decodeHeic } from './decoders/heic';
import { decodePnm } from './decoders/pnm';
import type { ReadAt } from './decoders/tiff';
import { type ImageFormat, SIGNATURE_BYTES, sniffFormat } from './formats';
import { checkPixelCount, IMAGE_LIMITS } from './limits';
import { type ImageSource, isRawImage, type Pixels } from './types';

/** An image file that sharp reads. */
export interface EncodedImage {
  /** What sharp is given. */
  input: string | Buffer;
  format: ImageFormat;
  read: ReadAt;
}

/** The formats that sharp does not read as they are. Each becomes pixels, or a file that it reads. */
const CONVERTERS: Partial<
  Record<ImageFormat, (file: Buffer) => Pixels | Buffer | Promise<Pixels | Buffer>>
> = { BMP: decodeBmp, PNM: decodePnm, HEIC: decodeHeic, AVIF: asStillAvif };

/** Smaller files are quicker to decode from memory. sharp streams larger ones from the disk. */
const STREAMED_FILE_BYTES = 16 << 20;

/**
 * The formats that are streamed, and the options that follow their path. libvips caches files by
 * path, but for JPEG, and `revalidate` makes it read a replaced file anew.
 */
const STREAMED: Partial<Record<ImageFormat, string>> = {
  JPEG: '',
  PNG: '[revalidate]',
  TIFF: '[revalidate]',
};

/** Turns any image into an input of sharp. Errors give the cause and leave out the image's name. */
export async function openImage(image: ImageSource): Promise<EncodedImage | Pixels> {
  if (typeof image === 'string') return openFile(image);
  if (isUint8Array(image)) return openBytes(asBuffer(image));
  return checkedPixels(image);
}

/** The format of a regular file, from its leading bytes. */
export async function sniffFile(path: string): Promise<ImageFormat | undefined> {
  return sniffFormat(await readPart(path, 0, SIGNATURE_BYTES));
}

async function readPart(path: string, position: number, length: number): Promise<Buffer> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(length), position });
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}

async function openFile(path: string): Promise<EncodedImage | Pixels> {
  const stats = await stat(path);
  // Reading a pipe or a device might never end.
  if (!stats.isFile()) throw new Error(`it is ${stats.isDirectory() ? 'a folder' : 'not a file'}`);
  if (stats.size > IMAGE_LIMITS.fileBytes) {
    throw new NbnnError('LIMIT_EXCEEDED', `its ${stats.size} bytes are over the limit of 2 GiB`);
  }
  if (stats.size > STREAMED_FILE_BYTES) {
    const format = knownFormat(await sniffFile(path));
    const read: ReadAt = (position, length) => readPart(path, position, length);
    if (format in STREAMED) return { input: `${path}${STREAMED[format]}`, format, read };
  }
  return openBytes(await readFile(path));
}

async function openBytes(bytes: Buffer): Promise<EncodedImage | Pixels> {
  if (bytes.length === 0) throw new Error('it is empty');
  const input = (await CONVERTERS[knownFormat(sniffFormat(bytes))]?.(bytes)) ?? bytes;
  if (isRawImage(input)) return input;
  const read: ReadAt = async (position, length) => input.subarray(position, position + length);
  return { input, format: knownFormat(sniffFormat(input)), read };
}

function knownFormat(format: ImageFormat | undefined): ImageFormat {
  if (format) return format;
  throw new Error('it is not a JPEG, PNG, WebP, GIF, TIFF, AVIF, HEIC, BMP, PBM, PGM or PPM file');
}

function checkedPixels(image: unknown): Pixels {
  if (!isRawImage(image)) {
    throw badPixels('an image is a path, a Buffer, or { data, width, height, channels }');
  }
  const { width, height } = image;
  const data: unknown = image.data;
  if (!(isUint8Array(data) || isUint8ClampedArray(data))) {
    throw badPixels('its data must be a Buffer, a Uint8Array or a Uint8ClampedArray');
  }
  if (![width, height].every((side) => Number.isInteger(side) && side > 0)) {
    throw badPixels('its width and height must be positive integers');
  }
  checkPixelCount(width, height, IMAGE_LIMITS.pixels);
  // A canvas's ImageData has no `channels`.
  const channels = (image as Partial<Pixels>).channels ?? data.length / (width * height);
  if (![1, 2, 3, 4].includes(channels) || data.length !== width * height * channels) {
    const wanted = 'channels' in image ? image.channels : '1 to 4';
    throw badPixels(
      `its ${data.length} bytes are not width x height x channels (${wanted}), with 1 to 4 channels`,
    );
  }
  return { data: asBuffer(data), width, height, channels: channels as Pixels['channels'] };
}

function badPixels(reason: string): NbnnError {
  return new NbnnError('INVALID_ARGUMENT', reason);
}

function asBuffer(bytes: Uint8Array | Uint8ClampedArray): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
