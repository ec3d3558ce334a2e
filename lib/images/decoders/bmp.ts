import { checkPixelCount, IMAGE_LIMITS } from '../limits';
import type { Pixels } from '../types';
import type * as Bmp from './bmp-library';

// Byte offsets of header fields.
const HEADER_SIZE = 14;
const WIDTH = 18;
const HEIGHT = 22;
const BIT_DEPTH = 28;
const COMPRESSION = 30;
const PALETTE_LENGTH = 46;
const RED_MASK = 54;

const BASIC_HEADER_SIZE = 40;

/** Unpacks a Windows bitmap. */
export function decodeBmp(file: Buffer): Pixels {
  checkHeader(file);
  // On first use, so that programs which only search never load it.
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- a bundler must see it
  const { decode } = require('./bmp-library') as typeof Bmp;
  const { data, width, height } = decode(withoutUnusedMasks(file), {
    toRGBA: true,
    maxResolutionInMP: IMAGE_LIMITS.unpackedPixels / 1e6,
  });
  makeOpaqueIfAlphaIsUnused(data);
  return { data, width, height, channels: 4 };
}

function checkHeader(file: Buffer): void {
  if (file.readUInt32LE(HEADER_SIZE) < BASIC_HEADER_SIZE) {
    throw new Error('OS/2 bitmaps are not supported');
  }
  if (file.length < RED_MASK) throw new Error('the BMP header is cut short');
  const height = Math.abs(file.readInt32LE(HEIGHT));
  checkPixelCount(file.readInt32LE(WIDTH), height, IMAGE_LIMITS.unpackedPixels);
  // bmp-ts allocates the palette before it looks at the file's length.
  const colours = file.readUInt32LE(PALETTE_LENGTH);
  if (colours * 4 > file.length) throw new Error(`the BMP's ${colours} colours do not fit in it`);
}

/** Long headers may leave their colour masks at zero, and bmp-ts would draw those files black. */
function withoutUnusedMasks(file: Buffer): Buffer {
  const hasUnusedMasks =
    file.readUInt32LE(HEADER_SIZE) > BASIC_HEADER_SIZE &&
    file.readUInt16LE(BIT_DEPTH) >= 16 &&
    file.readUInt32LE(COMPRESSION) === 0 &&
    file.readUInt32LE(RED_MASK) === 0;
  if (!hasUnusedMasks) return file;
  const copy = Buffer.from(file);
  copy.writeUInt32LE(BASIC_HEADER_SIZE, HEADER_SIZE);
  return copy;
}

/** Most bitmaps have no transparency and give an alpha of zero throughout. */
function makeOpaqueIfAlphaIsUnused(rgba: Uint8Array): void {
  for (let i = 3; i < rgba.length; i += 4) if (rgba[i] !== 0) return;
  for (let i = 3; i < rgba.length; i += 4) rgba[i] = 255;
}
