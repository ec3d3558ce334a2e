import { NbnnError } from '../core/errors';
import { checkInteger, invalid } from '../core/validate';
import type { Descriptors, Pixels } from '../images/types';
import { DINOV2 } from './network/features';

/** The longest descriptor: with its position it must fit a vector index. */
export const MAX_FEATURE_DIMENSIONS = 65_534;

/** What a {@link FeatureExtractor} finds in one image. */
export interface Features {
  /** One descriptor after another, each `dimensions` long. There may be none. */
  descriptors: ArrayLike<number>;
  dimensions: number;
  /** x and y of each descriptor: from 0 to 1 across the image, or in pixels if any is above 1. */
  positions?: ArrayLike<number>;
}

/** The caller's own descriptors, in place of dense SIFT. */
export interface FeatureExtractor {
  /** Kept in the model file, and checked on loading. Change it when the descriptors change. */
  name: string;
  /** Gets upright RGB pixels of at most `maxSize` a side. Calls overlap unless `threads` is 1. */
  extract(pixels: Pixels): Features | Promise<Features>;
}

/** Dense SIFT, the built-in network, or the caller's own descriptors. */
export type FeaturesOption = 'sift' | 'dinov2' | FeatureExtractor;

/** Checks the `features` option. Dense SIFT has no extractor. */
export function checkFeatures(value: unknown): FeatureExtractor | undefined {
  if (value === undefined || value === 'sift') return undefined;
  if (value === 'dinov2') return DINOV2;
  const features = value as Partial<FeatureExtractor> | null;
  if (typeof features?.name === 'string' && typeof features.extract === 'function') {
    return features as FeatureExtractor;
  }
  throw invalid('features', 'sift, dinov2 or an object { name, extract(pixels) }', value);
}

/** Calls the extractor, and checks and copies what it returns. */
export async function extractFeatures(
  features: FeatureExtractor,
  pixels: Pixels,
): Promise<Descriptors<Float32Array>> {
  // The pixels may be cached, and an extractor may change or transfer what it is given.
  const found = await features.extract({ ...pixels, data: new Uint8Array(pixels.data) });
  const of = `of the features "${features.name}"`;
  const dimensions = checkInteger(`dimensions ${of}`, found?.dimensions, 1, MAX_FEATURE_DIMENSIONS);
  const descriptors = copyFinite(`descriptors ${of}`, found.descriptors);
  const count = descriptors.length / dimensions;
  if (!Number.isInteger(count)) {
    throw invalid(
      `the length of descriptors ${of}`,
      `a multiple of ${dimensions}`,
      descriptors.length,
    );
  }
  if (found.positions === undefined) {
    return { count, dimensions, descriptors, positions: new Float32Array(2 * count).fill(0.5) };
  }
  const positions = copyFinite(`positions ${of}`, found.positions);
  if (positions.length !== 2 * count) {
    throw invalid(`the length of positions ${of}`, `${2 * count}`, positions.length);
  }
  const sides = positions.some((value) => value > 1) ? [pixels.width, pixels.height] : [1, 1];
  const inUnits = positions.map((value, i) => Math.min(1, Math.max(0, value / sides[i % 2])));
  return { count, dimensions, descriptors, positions: inUnits };
}

function copyFinite(name: string, values: ArrayLike<number>): Float32Array {
  if (!Array.isArray(values) && !ArrayBuffer.isView(values)) {
    throw invalid(name, 'a flat array of numbers', values);
  }
  const copy = new Float32Array(values);
  for (let i = 0; i < copy.length; i++) {
    if (!Number.isFinite(copy[i])) {
      throw invalid(`value ${i} in ${name}`, 'a finite number', values[i], 'INVALID_VECTOR');
    }
  }
  return copy;
}

/** Refuses to use a model with another extractor than the one that it was trained with. */
export function checkSameFeatures(
  source: string,
  trainedWith: string | undefined,
  given: FeatureExtractor | undefined,
): void {
  if (trainedWith === given?.name) return;
  const named = (name: string | undefined): string =>
    name === undefined ? 'dense SIFT' : `the features "${name}"`;
  const problem = given
    ? `not with ${named(given.name)}`
    : 'so it needs them too: loadModel(path, { features })';
  throw new NbnnError(
    'FEATURES_MISMATCH',
    `${source} was trained with ${named(trainedWith)}, ${problem}`,
  );
}
