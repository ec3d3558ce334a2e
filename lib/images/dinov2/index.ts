import { createRequire } from 'node:module';
import { missingPackage } from '../../core/errors';
import { Queue } from '../../core/queue';
import { loadSharp } from '../sharp';
import type { Pixels } from '../types';
import { byteLinear, type Linear } from './layers';
import { NetworkPool } from './pool';
import { readSafetensors } from './safetensors';
import { type Grid, PATCH_SIDE, TOKEN_DIMENSIONS, type Tokens } from './tokens';
import { buildTransformer } from './transformer';
import { type Caller, DINOV2_SMALL, readWeights } from './weights';

/** Turns RGB pixels into tokens, on one of at most `threads` cores. */
export type Network = (pixels: Pixels, threads?: number, grid?: Grid) => Promise<Tokens>;

/** Unless a grid is given, a picture keeps its shape, and is scaled to about this many patches. */
const PATCHES = 256;
/** A longer strip is squeezed, so that it stays several patches wide. */
const MAX_ASPECT = 4;

const loading = new Queue();
let network: Network | undefined;

/** The network, which is loaded once for the process. Only the first use ever downloads it. */
export function loadDinov2(caller: Caller = {}): Promise<Network> {
  return loading.run(async () => (network ??= await openDinov2(caller, byteLinear)), caller.signal);
}

/** A network of its own. With `floatLinear` it is the published one, at half the speed. */
export async function openDinov2(caller: Caller, linear: Linear): Promise<Network> {
  const runtime = findRuntime();
  const weights = readSafetensors(await readWeights(DINOV2_SMALL, caller));
  const pool = new NetworkPool(runtime, await buildTransformer(weights, linear));
  return async (pixels, threads, grid = gridFor(pixels)) => {
    const output = await pool.run(await scaleTo(grid, pixels), threads);
    const whole = output.slice(0, TOKEN_DIMENSIONS);
    return { ...grid, whole, patches: output.subarray(TOKEN_DIMENSIONS) };
  };
}

function findRuntime(): string {
  try {
    return createRequire(__filename).resolve('onnxruntime-node');
  } catch (cause) {
    // Its install script only fetches libraries for graphics cards.
    throw missingPackage('DINOv2', 'onnxruntime-node --ignore-scripts', cause);
  }
}

function gridFor({ width, height }: Pixels): Grid {
  const aspect = Math.min(MAX_ASPECT, Math.max(1 / MAX_ASPECT, width / height));
  const columns = Math.round(Math.sqrt(PATCHES * aspect));
  return { columns, rows: Math.round(PATCHES / columns) };
}

async function scaleTo({ columns, rows }: Grid, { data, ...raw }: Pixels): Promise<Pixels> {
  const [width, height] = [columns * PATCH_SIDE, rows * PATCH_SIDE];
  const sharp = await loadSharp();
  const scaled = sharp(data, { raw }).resize(width, height, { fit: 'fill', kernel: 'cubic' });
  return { data: await scaled.raw().toBuffer(), width, height, channels: 3 };
}
