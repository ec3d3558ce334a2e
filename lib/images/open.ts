import { open, readFile, stat } from 'node:fs/promises';

import { NbnnError } from '../core/errors';
import { decodeBmp } from './decoders/bmp';
import { decodeHeic } from './decoders/heic';
import { decodePnm } from './decoders/pnm';
import { type ImageFormat, SIGNATURE_BYTES, sniffFormat } from './formats';
import { checkPixelCount, IMAGE_LIMITS } from './limits';
import { type ImageSource, isRawImage, type Pixels } from './types';

/** The formats that sharp does not read. */
const UNPACKERS: Partial<Record<ImageFormat, (file: Buffer) => Pixels | Promise<Pixels>>> = {
  BMP: decodeBmp,
  PNM: decodePnm,
  HEIC: decodeHeic,
};

/** Smaller files are quicker to decode from memory. sharp streams larger ones from the disk. */
const STREAMED_FILE_BYTES = 16 << 20;

/** Turns any image into an input of sharp. Errors give the cause and leave out the image's name. */
export async function openImage(image: ImageSource): Promise<string | Buffer | Pixels> {
  if (typeof image === 'string') return openFile(image);
  if (image instanceof Uint8Array) return openBytes(asBuffer(image));
  return checkedPixels(image);
}

/** The format of a regular file, from its leading bytes. */
export async function sniffFile(path: string): Promise<ImageFormat | undefined> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(SIGNATURE_BYTES) });
    return sniffFormat(buffer.subarray(0, bytesRead));
  } finally {
    await file.close();
  }
}

async function openFile(path: string): Promise<string | Buffer | Pixels> {
  const stats = await stat(path);
  // Reading a pipe or a device might never end.
  if (!stats.isFile()) throw new Error(`it is ${stats.isDirectory() ? 'a folder' : 'not a file'}`);
  if (stats.size > IMAGE_LIMITS.fileBytes) {
    throw new NbnnError('LIMIT_EXCEEDED', `its ${stats.size} bytes are over the limit of 2 GiB`);
  }
  if (stats.size > STREAMED_FILE_BYTES && !UNPACKERS[knownFormat(await sniffFile(path))]) {
    return path;
  }
  return openBytes(await readFile(path));
}

async function openBytes(bytes: Buffer): Promise<Buffer | Pixels> {
  if (bytes.length === 0) throw new Error('it is empty');
  return (await UNPACKERS[knownFormat(sniffFormat(bytes))]?.(bytes)) ?? bytes;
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
  if (!(data instanceof Uint8Array || data instanceof Uint8ClampedArray)) {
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
