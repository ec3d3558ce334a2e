import { checkNumber } from '../../core/validate';
import { SIFT_DIMENSIONS, type SiftSettings } from '../../images/describe';
import type { Projection } from '../../images/project';
import type { Descriptors } from '../../images/types';
import { principalAxes } from '../../search/internal';
import type { Picture } from '../picture';
import type { Run } from '../run';
import { type AnyDescriptors, sampleDescriptors } from '../sample-descriptors';
import type { TrainingSet } from '../training-set';
import type { Learned, StoredModel } from '../types';
import type { NbnnSettings } from './defaults';

/** With two bytes of position, a reduced descriptor fills one cache line. */
const AXES = 62;
/** Each axis is divided by its variance to this power; 0.5 would be full whitening. */
const WHITENING = 0.25;
/** The length of a reduced descriptor, in bytes' units. */
const LENGTH = 160;
/** How far unit SIFT descriptors lie from their mean. Position weights are relative to them. */
const SIFT_SPREAD = 0.67;
const SAMPLE_SIZE = 20_000;

/** The points that an index holds or is asked for. */
export type Points = Descriptors<Int8Array | Float32Array>;

/** Where descriptors are taken. */
export interface Sampling {
  step: number;
  mirror: boolean;
}

/** Turns pictures into points whose Euclidean distances suit NBNN. */
export interface Embedding {
  readonly dimensions: number;
  readonly dtype: 'int8' | 'float32';
  /** What one unit of descriptor length becomes, squared. Distances are divided by it. */
  readonly unit: number;
  embed(picture: Picture, sampling: Sampling, run: Run): Promise<Points>;
  /** No picture has more points at this step, if that can be known. */
  mostPoints(step: number): number | undefined;
  /** The same with other position weights. */
  at(position: NbnnSettings['position']): Embedding;
  /** What a model file keeps of it. */
  readonly arrays: Learned['arrays'];
}

function siftOf({ binSizes, normalize }: NbnnSettings, { step, mirror }: Sampling): SiftSettings {
  return { step, binSizes, normalize, mirror };
}

/** Dense SIFT on its half-whitened principal axes, at one length, as bytes. */
function siftEmbedding(
  settings: NbnnSettings,
  mean: Float32Array,
  matrix: Float32Array,
): Embedding {
  const [x, y] = settings.position;
  // A position must fit a byte too.
  const length = Math.min(LENGTH, (254 * SIFT_SPREAD) / Math.max(x, y));
  const scale = length / SIFT_SPREAD;
  const projection: Projection<'int8'> = {
    mean,
    matrix,
    length,
    position: [x * scale, y * scale],
    output: 'int8',
  };
  return {
    dimensions: AXES + 2,
    dtype: 'int8',
    unit: scale ** 2,
    embed: (picture, sampling, run) =>
      run.describe(picture, siftOf(settings, sampling), projection),
    at: (position) => siftEmbedding({ ...settings, position }, mean, matrix),
    mostPoints: (step) => settings.binSizes.length * Math.ceil(settings.maxSize / step) ** 2,
    arrays: { mean, matrix },
  };
}

/** The caller's descriptors as they are, and their position. `spread` is their distance from their mean. */
function featureEmbedding(settings: NbnnSettings, length: number, spread: number): Embedding {
  const scale = spread / SIFT_SPREAD;
  const [x, y] = settings.position.map((weight) => weight * scale);
  const dimensions = length + 2;
  return {
    dimensions,
    dtype: 'float32',
    unit: scale ** 2,
    async embed(picture, sampling, run) {
      const { count, descriptors, positions } = await run.describe(
        picture,
        siftOf(settings, sampling),
      );
      const points = new Float32Array(count * dimensions);
      for (let i = 0; i < count; i++) {
        points.set(descriptors.subarray(i * length, (i + 1) * length), i * dimensions);
        points[i * dimensions + length] = x * (positions[2 * i] - 0.5);
        points[i * dimensions + length + 1] = y * (positions[2 * i + 1] - 0.5);
      }
      return { count, dimensions, descriptors: points, positions };
    },
    at: (position) => featureEmbedding({ ...settings, position }, length, spread),
    mostPoints: () => undefined,
    arrays: { spread: Float64Array.of(spread) },
  };
}

/** Learns an embedding from a sample of the training images. */
export async function fitEmbedding(
  set: TrainingSet,
  settings: NbnnSettings,
  run: Run,
): Promise<Embedding> {
  const { seed, step } = settings;
  const sift = siftOf(settings, { step, mirror: false });
  const sample = await sampleDescriptors(set, sift, { seed, size: SAMPLE_SIZE }, run);
  if (run.features) return featureEmbedding(settings, sample.dimensions, spreadOf(sample) || 1);
  const { threads, signal } = run;
  const { mean, axes, variances } = await principalAxes(sample.descriptors, SIFT_DIMENSIONS, AXES, {
    seed,
    threads,
    signal,
  });
  // Few or plain images leave axes without variance, which whitening must not blow up.
  const floor = Math.max(variances[0] / 1000, 1);
  const matrix = axes.map(
    (value, i) => value * Math.max(variances[Math.floor(i / SIFT_DIMENSIONS)], floor) ** -WHITENING,
  );
  return siftEmbedding(settings, mean, matrix);
}

/** The root mean square distance of descriptors from their mean. */
function spreadOf({ count, dimensions, descriptors }: AnyDescriptors): number {
  const mean = new Float64Array(dimensions);
  descriptors.forEach((value, i) => (mean[i % dimensions] += value / count));
  let squares = 0;
  descriptors.forEach((value, i) => (squares += (value - mean[i % dimensions]) ** 2));
  return Math.sqrt(squares / count);
}

/** The embedding whose `arrays` a model file holds. */
export function loadEmbedding(stored: StoredModel, settings: NbnnSettings): Embedding {
  if (stored.featureDimensions !== undefined) {
    const [spread] = stored.array('spread', Float64Array, 1);
    return featureEmbedding(
      settings,
      stored.featureDimensions,
      checkNumber('spread', spread, 1e-30, 1e30),
    );
  }
  const mean = stored.array('mean', Float32Array, SIFT_DIMENSIONS);
  return siftEmbedding(
    settings,
    mean,
    stored.array('matrix', Float32Array, AXES * SIFT_DIMENSIONS),
  );
}
