import { SIFT_DIMENSIONS } from '../../../images/describe';
import type { Projection } from '../../../images/project';
import { principalAxes } from '../../../search/internal';
import { COLOUR_SIFT_DIMENSIONS, patchColour, siftPart, takingColour } from '../../colour';
import type { Run } from '../../run';
import type { TrainingSet } from '../../training-set';
import type { StoredModel } from '../../types';
import type { FullSettings } from '../types';
import { learnFromSample } from './descriptors';

/** How many principal axes are kept. With two values of position, they fill whole registers. */
export const AXES = 62;

/** Each axis is divided by its variance to this power: 0.5 would whiten fully. */
const POWER = 0.35;

/** The quarters of a patch are much alike, and diagonal Gaussians would count their colour four times. */
const COLOUR_ROWS = patchColour(0.008);

/** Maps descriptors onto their principal axes, more evenly spread and about 1 long. */
export type Whitening = Pick<Projection, 'mean' | 'matrix' | 'length' | 'unscaledRows'>;

/** Learns the whitening of the training descriptors. */
export function learnWhitening(
  set: TrainingSet,
  settings: FullSettings,
  run: Run,
): Promise<Whitening> {
  return learnFromSample(['whitening'], set, settings, run, async (sample) => {
    const { colour } = settings;
    const [descriptors, dimensions] = colour
      ? [siftPart(sample), SIFT_DIMENSIONS]
      : [sample.descriptors, sample.dimensions];
    const options = { seed: settings.seed, threads: run.threads, signal: run.signal };
    const { mean, axes, variances } = await principalAxes(
      descriptors,
      dimensions,
      colour ? AXES - COLOUR_ROWS.length : Math.min(AXES, dimensions),
      options,
    );
    // Few or plain images leave axes without variance, which must not be blown up.
    const scales = Array.from(
      variances,
      (variance) => (Math.max(variance, variances[0] / 1000) || 1) ** -POWER,
    );
    const spread =
      Math.hypot(...scales.map((scale, i) => scale * Math.sqrt(Math.max(0, variances[i])))) || 1;
    const matrix = axes.map((value, i) => (value * scales[Math.floor(i / dimensions)]) / spread);
    return whiteningOf(
      colour ? takingColour({ mean, matrix }, COLOUR_ROWS) : { mean, matrix },
      colour,
    );
  });
}

/** Reads the whitening whose `mean` and `matrix` a model file holds. */
export function loadWhitening(stored: StoredModel, { colour }: FullSettings): Whitening {
  const dimensions =
    stored.featureDimensions ?? (colour ? COLOUR_SIFT_DIMENSIONS : SIFT_DIMENSIONS);
  const mean = stored.array('mean', Float32Array, dimensions);
  const matrix = stored.array('matrix', Float32Array, Math.min(AXES, dimensions) * dimensions);
  return whiteningOf({ mean, matrix }, colour);
}

function whiteningOf({ mean, matrix }: Whitening, colour: boolean): Whitening {
  // Short descriptors would lose too much with their length.
  const length = mean.length >= AXES ? 1 : undefined;
  return { mean, matrix, length, unscaledRows: colour ? COLOUR_ROWS.length : 0 };
}
