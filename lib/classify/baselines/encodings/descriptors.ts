import type { DecodeOptions } from '../../../images/decode';
import type { Description } from '../../describer';
import { DEFAULT_MAX_SIZE, siftDecoding } from '../../picture';
import type { Run } from '../../run';
import { type AnyDescriptors, sampleDescriptors } from '../../sample-descriptors';
import type { Settings } from '../../settings';
import type { TrainingSet } from '../../training-set';
import type { FullSettings } from '../types';

const SAMPLE_SIZE = 80_000;

/** What an encoding has unless it says otherwise. */
export const SIFT_DEFAULTS: Settings = {
  maxSize: DEFAULT_MAX_SIZE,
  step: 4,
  binSizes: [3, 5, 8, 12],
  normalize: 'root',
  mirror: false,
  rotations: 1,
};

/** How pictures are decoded for dense SIFT. */
export function decoding({ maxSize, binSizes }: FullSettings): DecodeOptions {
  return siftDecoding(maxSize, binSizes);
}

/** The settings of dense SIFT at a step. */
export function siftOf(settings: FullSettings, step: number): Description {
  const { binSizes, normalize, mirror, rotations, colour = false } = settings;
  return { step, binSizes, normalize, mirror, rotations, colour };
}

/**
 * Learns from a sample of the training descriptors, once in a workspace. `key` holds what the
 * result depends on besides the sample.
 */
export function learnFromSample<T>(
  key: unknown[],
  set: TrainingSet,
  settings: FullSettings,
  run: Run,
  learn: (sample: AnyDescriptors) => Promise<T>,
): Promise<T> {
  const { seed, step } = settings;
  const sift = siftOf(settings, step);
  return run.cache.get([...key, set.key, sift, seed], async () =>
    learn(await sampleDescriptors(set, sift, { seed, size: SAMPLE_SIZE }, run)),
  );
}
