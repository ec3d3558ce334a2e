import { project, projectedDimensions, type Projection } from '../../../images/project';
import type { Descriptors } from '../../../images/types';
import { native, runJob } from '../../../native';
import { lloyd } from '../../../search/internal';
import { chooseColour } from '../../nbnn/tune';
import type { Run } from '../../run';
import { Table } from '../table';
import type { Encoder, Encoding, FullSettings } from '../types';
import { decoding, learnFromSample, SIFT_DEFAULTS, siftOf } from './descriptors';
import { fitMixture, type Mixture, type MixtureOptions, openMixture } from './mixture';
import { cellCount, cellsAt } from './pyramid';
import { AXES, learnWhitening, loadWhitening, type Whitening } from './whitening';

const KMEANS_ITERATIONS = 5;

/** For descriptors of unit length. */
const EM: MixtureOptions = { varianceFloor: 2e-5, maxIterations: 30, tolerance: 0.01 };
/** Grey patches all have one colour, and a Gaussian as narrow as that would magnify the faintest tint. */
const COLOUR_EM: MixtureOptions = { ...EM, varianceFloor: 1e-3 };

/**
 * The gradient of a Gaussian that was fitted to one image alone is zero for that image, as if it were
 * unused. With slightly too much variance, every Gaussian that is used has a gradient.
 */
const SLACK = 1.25;

/** The gradient of an image's log-likelihood by the means and variances of a Gaussian mixture. */
export const fisher: Encoding = {
  name: 'fisher',
  description: 'Fisher vectors',
  kernel: 'linear',
  defaults: { ...SIFT_DEFAULTS, colour: false, position: [0.7, 0.7], words: 64, pyramid: 2 },
  takesFeatures: true,
  decoding,
  maxDimensions: ({ words, pyramid }) => 2 * words * (AXES + 2) * cellCount(pyramid),

  async choose(set, { colour, seed = 0, binSizes }, run) {
    if (run.describer.features) return { colour: false };
    const choose = (): Promise<boolean> => chooseColour(set, { seed, binSizes }, run);
    return { colour: colour ?? (await run.cache.get(['colour', set.key, seed, binSizes], choose)) };
  },

  async fit(set, settings, run) {
    const projection = projectionOf(await learnWhitening(set, settings, run), settings);
    const key = ['mixture', settings.words, settings.position];
    const mixture = await learnFromSample(key, set, settings, run, async (sample) =>
      learnMixture(await project(sample, projection), settings, run),
    );
    return encoderOf(projection, mixture, settings);
  },

  load(stored, settings) {
    const projection = projectionOf(loadWhitening(stored, settings), settings);
    const values = settings.words * projectedDimensions(projection);
    const weights = stored.array('weights', Float32Array, settings.words);
    const means = stored.array('means', Float32Array, values);
    const variances = stored.array('variances', Float32Array, values);
    return encoderOf(projection, { weights, means, variances }, settings);
  },
};

function projectionOf(whitening: Whitening, { position }: FullSettings): Projection<'float32'> {
  const placed = position.some((weight) => weight > 0);
  return { ...whitening, position: placed ? position : undefined, output: 'float32' };
}

async function learnMixture(
  { descriptors, dimensions, count }: Descriptors<Float32Array>,
  { words, seed, colour }: FullSettings,
  run: Run,
): Promise<Mixture> {
  const options = { iterations: KMEANS_ITERATIONS, seed, threads: run.threads, signal: run.signal };
  const { centroids } = await lloyd(descriptors, dimensions, Math.min(words, count), options);
  using points = Table.of(descriptors, dimensions);
  const mixture = await fitMixture(points, centroids, colour ? COLOUR_EM : EM, run);
  return { ...mixture, variances: mixture.variances.map((variance) => variance * SLACK) };
}

function encoderOf(
  projection: Projection<'float32'>,
  mixture: Mixture,
  settings: FullSettings,
): Encoder {
  const handle = openMixture(mixture);
  const levels = settings.pyramid;
  return {
    words: mixture.weights.length,
    dimensions: 2 * mixture.means.length * cellCount(levels),
    async encode(picture, step, run) {
      const { count, descriptors, positions } = await run.describer.describe(
        picture,
        siftOf(settings, step),
        projection,
      );
      if (count === 0) return undefined;
      const cells = cellsAt(levels, positions);
      return runJob(run, (job) => native().fisherVector(handle, descriptors, cells, levels, job));
    },
    save: () => ({ arrays: { mean: projection.mean, matrix: projection.matrix, ...mixture } }),
    dispose: () => native().release(handle),
  };
}
