import { createRequire } from 'node:module';

import type sharp from 'sharp';
import { messageOf, NbnnError } from '../core/errors';

/** The function that sharp exports. */
export type Sharp = typeof sharp;

/** The part of sharp's addon that holds the settings of libvips, which a whole process shares. */
interface Addon {
  cache(...limits: number[]): Record<'memory' | 'files' | 'items', { max: number }>;
  concurrency(threads?: number): number;
}

const load = createRequire(__filename);
let loaded: Sharp | undefined;

/** Loads sharp on first use, so that programs which only search vectors never pay for it. */
export async function loadSharp(): Promise<Sharp> {
  if (loaded) return loaded;
  // Every copy of sharp resets libvips as it loads, and its ES module is a copy of its own.
  const restores = loadedAddons().map(rememberSettings);
  try {
    return (loaded = load('sharp') as Sharp);
  } catch (cause) {
    const message = `sharp does not load. ${messageOf(cause)}`;
    throw new NbnnError('MISSING_DEPENDENCY', message, { cause });
  } finally {
    for (const restore of restores) restore();
  }
}

function loadedAddons(): Addon[] {
  return Object.keys(load.cache)
    .filter((path) => /[\\/]sharp-[^\\/]+\.node$/.test(path))
    .map((path) => load.cache[path]?.exports as Addon);
}

function rememberSettings(addon: Addon): () => void {
  const { memory, files, items } = addon.cache();
  const threads = addon.concurrency();
  return () => {
    addon.cache(memory.max, files.max, items.max);
    addon.concurrency(threads);
  };
}
