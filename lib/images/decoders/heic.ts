import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';

import { missingPackage } from '../../core/errors';
import { checkPixelCount, IMAGE_LIMITS } from '../limits';
import { displayP3, withProfile } from '../profile';
import type { Pixels } from '../types';

// heic-decode is WebAssembly that blocks for a second on a photo, never returns its memory, and
// complains on standard output. A thread of its own contains all three. Which picture is primary,
// and its colours, are known only to the libheif that heic-decode wraps.
const WORKER_SOURCE = `
  const { parentPort, workerData: { decoder, file, limit } } = require('node:worker_threads');
  console.log = () => {};
  const libheif = require('node:module').createRequire(decoder)('libheif-js/wasm-bundle');

  function coloursOf({ handle: { $$: { ptr } } }) {
    const size = libheif._heif_image_handle_get_raw_color_profile_size(ptr);
    const error = libheif._malloc(16);
    const out = libheif._malloc(size + 4);
    if (size > 0) {
      libheif._heif_image_handle_get_raw_color_profile(error, ptr, out);
      return { icc: libheif.HEAPU8.slice(out, out + size) };
    }
    libheif._heif_image_handle_get_nclx_color_profile(error, ptr, out);
    const int = (address) => libheif.HEAP32[address >> 2];
    return { primaries: int(error) === 0 ? int(int(out) + 4) : undefined };
  }

  require(decoder).all({ buffer: file }).then(async (pictures) => {
    const headers = new libheif.HeifDecoder().decode(file);
    const primary = Math.max(0, headers.findIndex((header) =>
      libheif.heif_image_handle_is_primary_image(header.handle)));
    const { width, height, decode } = pictures[primary];
    const { buffer } = width * height > limit ? new Uint8Array() : (await decode()).data;
    parentPort.postMessage({ buffer, width, height, ...coloursOf(headers[primary]) }, [buffer]);
  }).catch((error) => process.nextTick(() => { throw error; }));
`;

/** The code of Display P3's primaries in ITU-T H.273. */
const DISPLAY_P3 = 12;

interface Reply {
  buffer: ArrayBuffer;
  width: number;
  height: number;
  icc?: Uint8Array;
  primaries?: number;
}

/** Unpacks the primary picture of a HEIC file with the optional package heic-decode. */
export async function decodeHeic(file: Buffer): Promise<Pixels | Buffer> {
  const limit = IMAGE_LIMITS.unpackedPixels;
  const workerData = { decoder: findDecoder(), file, limit };
  const worker = new Worker(WORKER_SOURCE, { eval: true, execArgv: [], workerData });
  const [{ buffer, width, height, icc, primaries }] = (await once(worker, 'message')) as [Reply];
  checkPixelCount(width, height, limit);
  const pixels: Pixels = { data: Buffer.from(buffer), width, height, channels: 4 };
  const profile = primaries === DISPLAY_P3 ? await displayP3() : icc;
  return profile ? withProfile(pixels, profile) : pixels;
}

function findDecoder(): string {
  try {
    return createRequire(__filename).resolve('heic-decode');
  } catch (cause) {
    throw missingPackage('HEIC', 'heic-decode', cause);
  }
}
