// Debian's VLFeat, through the small program in vlfeat.cc.
import { execFileSync } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Pixels } from '../../lib/images/types';
import { CACHE, cachedFile } from '../cache';

export interface Settings {
  step: number;
  binSizes: readonly number[];
}

/** The floats of each patch of {@link vlfeatPatches}: x, y, bin size, contrast, descriptor. */
export const PATCH_FLOATS = 132;

/** The seconds that VLFeat takes for all the grey images, in the fastest of some passes. */
export async function timeVlfeat(
  images: Pixels[],
  settings: Settings,
  passes: number,
): Promise<number> {
  return Number(await runVlfeat(String(passes), images, settings));
}

/** Every patch of a grey image, however faint. */
export async function vlfeatPatches(grey: Pixels, settings: Settings): Promise<Float32Array> {
  return new Float32Array(new Uint8Array(await runVlfeat('dump', [grey], settings)).buffer);
}

async function runVlfeat(mode: string, images: Pixels[], settings: Settings): Promise<Buffer> {
  const program = await cachedFile(join(CACHE, 'bin', 'vlfeat-dense-sift'), async (path) =>
    execFileSync('c++', ['-O3', join(__dirname, 'vlfeat.cc'), '-o', path, '-lvl']),
  );
  const folder = await mkdtemp(join(tmpdir(), 'nbnn-sift-'));
  try {
    const files = images.map((_, i) => join(folder, `${i}.pgm`));
    for (const [i, { data, width, height }] of images.entries()) {
      await writeFile(files[i], [`P5 ${width} ${height} 255\n`, data]);
    }
    const args = [mode, String(settings.step), settings.binSizes.join(), ...files];
    const env = { ...process.env, OMP_NUM_THREADS: '1' };
    return execFileSync(program, args, { env, maxBuffer: Infinity });
  } finally {
    await rm(folder, { recursive: true });
  }
}
