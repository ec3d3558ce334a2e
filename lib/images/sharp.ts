import type sharp from 'sharp';

/** The function that sharp exports. */
export type Sharp = typeof sharp;

let loading: Promise<Sharp> | undefined;

/** Loads sharp on first use, so that programs which only search vectors never pay for it. */
export function loadSharp(): Promise<Sharp> {
  loading ??= import('sharp').then(({ default: loaded }) => {
    // Its cache is keyed by path, and would serve the old content of a replaced file.
    loaded.cache(false);
    return loaded;
  });
  return loading;
}
