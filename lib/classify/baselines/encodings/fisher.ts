import { SIFT_DIMENSIONS } from '../../../images/describe';
import { project, projectedDimensions, type Projection } from '../../../images/project';
import { native, runJob } from '../../../native';
import { kmeans, principalAxes } from '../../../search/internal';
import type { Run } from '../../run';
import type { AnyDescriptors } from '../../sample-descriptors';
import { Table } from '../table';
import type { Encoder, Encoding, FullSettings } from '../types';
import { decoding, learnFromSample, SIFT_DEFAULTS, siftOf } from './descriptors';
import { fitMixture, type Mixture, type MixtureOptions, openMixture } from './mixture';
import { cellCount, cellsAt } from './pyramid';

/** With the two of position, a descriptor then fills whole registers. */
const AXES = 62;

/** Each axis is divided by its variance to this power: 0.5 would whiten fully. */
const WHITENING = 0.35;

const KMEANS_ITERATIONS = 5;

/** For descriptors of unit length. */
const EM: MixtureOptions = { varianceFloor: 2e-5, maxIterations: 30, tolerance: 0.01 };

/**
 * A Gaussian that fits one image alone gets no pull from it, as if the image did not use it. With
 * slightly too much variance, every Gaussian that is used leaves a mark.
 */
const SLACK = 1.25;

/** Descriptors lose `mean`, are multiplied by `matrix`, and are then modelled by the mixture. */
interface Codebook extends Mixture {
  mean: Float32Array;
  matrix: Float32Array;
}

/** How an image's descriptors pull at the means and variances of a mixture of Gaussians. */
export const fisher: Encoding = {
  name: 'fisher',
  description: 'Fisher vectors',
  kernel: 'linear',
  defaults: { ...SIFT_DEFAULTS, position: [0.7, 0.7], words: 64, pyramid: 2 },
  takesFeatures: true,
  decoding,
  maxDimensions: ({ words, pyramid }) => 2 * words * (AXES + 2) * cellCount(pyramid),

  async fit(set, settings, run) {
    const key = ['fisher', settings.words, settings.position];
    const learn = (sample: AnyDescriptors): Promise<Codebook> =>
      learnCodebook(sample, settings, run);
    return encoderOf(await learnFromSample(key, set, settings, run, learn), settings);
  },

  load(stored, settings) {
    const read = (name: keyof Codebook, length: number): Float32Array =>
      stored.array(name, Float32Array, length);
    const mean = read('mean', stored.featureDimensions ?? SIFT_DIMENSIONS);
    const matrix = read('matrix', Math.min(AXES, mean.length) * mean.length);
    const values = settings.words * projectedDimensions(projectionOf({ mean, matrix }, settings));
    const weights = read('weights', settings.words);
    const [means, variances] = [read('means', values), read('variances', values)];
    return encoderOf({ mean, matrix, weights, means, variances }, settings);
  },
};

function projectionOf(
  { mean, matrix }: Pick<Codebook, 'mean' | 'matrix'>,
  { position }: FullSettings,
): Projection<'float32'> {
  // Descriptors of a few values would lose too much with their length.
  const length = mean.length >= AXES ? 1 : undefined;
  const placed = position.some((weight) => weight > 0);
  return { mean, matrix, length, position: placed ? position : undefined, output: 'float32' };
}

async function learnCodebook(
  sample: AnyDescriptors,
  settings: FullSettings,
  run: Run,
): Promise<Codebook> {
  const options = { seed: settings.seed, threads: run.threads, signal: run.signal };
  const axisCount = Math.min(AXES, sample.dimensions);
  const { mean, axes, variances } = await principalAxes(
    sample.descriptors,
    sample.dimensions,
    axisCount,
    options,
  );
  // Few or plain images leave axes without variance, which must not be blown up.
  const scales = Float64Array.from(
    variances,
    (variance) => (Math.max(variance, variances[0] / 1000) || 1) ** -WHITENING,
  );
  const spread =
    Math.sqrt(scales.reduce((total, scale, i) => total + scale ** 2 * variances[i], 0)) || 1;
  const matrix = axes.map((value, i) => (value * scales[Math.floor(i / mean.length)]) / spread);

  const { descriptors, dimensions, count } = await project(
    sample,
    projectionOf({ mean, matrix }, settings),
  );
  const { centroids } = await kmeans(descriptors, dimensions, Math.min(settings.words, count), {
    ...options,
    iterations: KMEANS_ITERATIONS,
  });
  using points = Table.of(descriptors, dimensions);
  const mixture = await fitMixture(points, centroids, EM, run);
  return { mean, matrix, ...mixture, variances: mixture.variances.map((value) => value * SLACK) };
}

function encoderOf(codebook: Codebook, settings: FullSettings): Encoder {
  const mixture = openMixture(codebook);
  const projection = projectionOf(codebook, settings);
  const levels = settings.pyramid;
  return {
    words: codebook.weights.length,
    dimensions: 2 * codebook.means.length * cellCount(levels),
    async encode(picture, step, run) {
      const { count, descriptors, positions } = await run.describe(
        picture,
        siftOf(settings, step),
        projection,
      );
      if (count === 0) return undefined;
      const cells = cellsAt(levels, positions);
      return runJob(run, (job) => native().fisherVector(mixture, descriptors, cells, levels, job));
    },
    save: () => ({ arrays: { ...codebook } }),
    dispose: () => native().release(mixture),
  };
}
