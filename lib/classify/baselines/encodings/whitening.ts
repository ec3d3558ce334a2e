import { SIFT_DIMENSIONS } from '../../../images/describe';
import type { Projection } from '../../../images/project';
import { principalAxes } from '../../../search/internal';
import type { Run } from '../../run';
import type { TrainingSet } from '../../training-set';
import type { StoredModel } from '../../types';
import type { FullSettings } from '../types';
import { learnFromSample } from './descriptors';

/** How many principal axes are kept. With two values of position, they fill whole registers. */
export const AXES = 62;

/** Each axis is divided by its variance to this power: 0.5 would whiten fully. */
const POWER = 0.35;

/** Maps descriptors onto their principal axes, more evenly spread and about 1 long. */
export type Whitening = Pick<Projection, 'mean' | 'matrix' | 'length'>;

/** Learns the whitening of the training descriptors. */
export function learnWhitening(
  set: TrainingSet,
  settings: FullSettings,
  run: Run,
): Promise<Whitening> {
  return learnFromSample(['whitening'], set, settings, run, async ({ descriptors, dimensions }) => {
    const options = { seed: settings.seed, threads: run.threads, signal: run.signal };
    const { mean, axes, variances } = await principalAxes(
      descriptors,
      dimensions,
      Math.min(AXES, dimensions),
      options,
    );
    // Few or plain images leave axes without variance, which must not be blown up.
    const scales = Array.from(
      variances,
      (variance) => (Math.max(variance, variances[0] / 1000) || 1) ** -POWER,
    );
    const spread =
      Math.hypot(...scales.map((scale, i) => scale * Math.sqrt(Math.max(0, variances[i])))) || 1;
    return whiteningOf(
      mean,
      axes.map((value, i) => (value * scales[Math.floor(i / dimensions)]) / spread),
    );
  });
}

/** Reads the whitening whose `mean` and `matrix` a model file holds. */
export function loadWhitening(stored: StoredModel): Whitening {
  const dimensions = stored.featureDimensions ?? SIFT_DIMENSIONS;
  return whiteningOf(
    stored.array('mean', Float32Array, dimensions),
    stored.array('matrix', Float32Array, Math.min(AXES, dimensions) * dimensions),
  );
}

function whiteningOf(mean: Float32Array, matrix: Float32Array): Whitening {
  // Short descriptors would lose too much with their length.
  return { mean, matrix, length: mean.length >= AXES ? 1 : undefined };
}
