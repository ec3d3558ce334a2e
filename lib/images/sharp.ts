import type sharp from 'sharp';
import { messageOf, NbnnError } from '../core/errors';

/** The function that sharp exports. */
export type Sharp = typeof sharp;

let loading: Promise<Sharp> | undefined;

/** Loads sharp on first use, so that programs which only search vectors never pay for it. */
export function loadSharp(): Promise<Sharp> {
  return (loading ??= importSharp());
}

async function importSharp(): Promise<Sharp> {
  const { default: loaded } = await import('sharp').catch((cause: unknown) => {
    throw new NbnnError('MISSING_DEPENDENCY', `sharp does not load. ${messageOf(cause)}`, {
      cause,
    });
  });
  // Its cache is keyed by path, and would serve the old content of a replaced file.
  loaded.cache(false);
  return loaded;
}
