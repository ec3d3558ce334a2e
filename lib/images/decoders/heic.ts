import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';

import { NbnnError } from '../../core/errors';
import { checkPixelCount, IMAGE_LIMITS } from '../limits';
import type { Pixels } from '../types';

// heic-decode is WebAssembly that blocks for a second on a photo, never returns its memory, and
// complains on standard output. A thread of its own contains all three.
const WORKER_SOURCE = `
  const { parentPort, workerData: { decoder, file, limit } } = require('node:worker_threads');
  console.log = () => {};
  require(decoder).all({ buffer: file }).then(async ([picture]) => {
    const { width, height } = picture;
    const data = width * height > limit ? new Uint8Array() : (await picture.decode()).data;
    parentPort.postMessage({ buffer: data.buffer, width, height }, [data.buffer]);
  }).catch((error) => process.nextTick(() => { throw error; }));
`;

interface Reply {
  buffer: ArrayBuffer;
  width: number;
  height: number;
}

/** Unpacks the first picture of a HEIC file with the optional package heic-decode. */
export async function decodeHeic(file: Buffer): Promise<Pixels> {
  const limit = IMAGE_LIMITS.unpackedPixels;
  const workerData = { decoder: findDecoder(), file, limit };
  const worker = new Worker(WORKER_SOURCE, { eval: true, execArgv: [], workerData });
  const [{ buffer, width, height }] = (await once(worker, 'message')) as [Reply];
  checkPixelCount(width, height, limit);
  return { data: new Uint8Array(buffer), width, height, channels: 4 };
}

function findDecoder(): string {
  try {
    return createRequire(__filename).resolve('heic-decode');
  } catch (cause) {
    const message = 'HEIC needs an optional decoder: run "npm install heic-decode"';
    throw new NbnnError('MISSING_DEPENDENCY', message, { cause });
  }
}
