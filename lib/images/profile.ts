import { crc32, deflateSync } from 'node:zlib';

import { loadSharp } from './sharp';
import type { Pixels } from './types';

/** The signature and the IHDR chunk of a PNG file. */
const PNG_HEADER_BYTES = 33;

/** The ICC profile of Display P3. */
export async function displayP3(): Promise<Buffer | undefined> {
  const sharp = await loadSharp();
  const dot = sharp({ create: { width: 1, height: 1, channels: 3, background: 'white' } });
  return (await sharp(await dot.withIccProfile('p3').png().toBuffer()).metadata()).icc;
}

/** Pixels as a PNG file with an ICC profile, since sharp takes a profile only from a file. */
export async function withProfile(pixels: Pixels, icc: Uint8Array): Promise<Buffer> {
  const sharp = await loadSharp();
  const png = await sharp(pixels.data, { raw: pixels }).png({ compressionLevel: 0 }).toBuffer();
  const chunk = Buffer.concat([Buffer.from('iCCPicc\0\0', 'latin1'), deflateSync(icc)]);
  return Buffer.concat([
    png.subarray(0, PNG_HEADER_BYTES),
    uint32(chunk.length - 4),
    chunk,
    uint32(crc32(chunk)),
    png.subarray(PNG_HEADER_BYTES),
  ]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
