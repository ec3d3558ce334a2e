import { checkNumber } from '../../core/validate';
import { COLOUR_DIMENSIONS, SIFT_DIMENSIONS } from '../../images/describe';
import { project, type Projection } from '../../images/project';
import type { Descriptors } from '../../images/types';
import { principalAxes } from '../../search/internal';
import { COLOUR_SIFT_DIMENSIONS, quarterColours, siftPart, takingColour } from '../colour';
import type { Run } from '../run';
import type { AnyDescriptors } from '../sample-descriptors';
import type { Learned, StoredModel } from '../types';
import type { NbnnSettings } from './defaults';

/** With two bytes of position, a reduced descriptor fills one cache line. Colour takes the last few. */
const AXES = 62;
/** Each axis is divided by its variance to this power; 0.5 would be full whitening. */
const WHITENING = 0.25;
/**
 * The weight of an edge's polarity (dark on light, or the reverse), which says less than its direction.
 * Half-whitening leaves the square root of this.
 */
const POLARITY = 0.25;
/** What a step of a colour byte counts in a point of full `LENGTH`. */
const COLOUR_GAIN = 0.8;
/** The length of a reduced descriptor, at which its largest values still fit a byte. */
const LENGTH = 160;
/** How far unit SIFT descriptors lie from their mean. Position weights are relative to them. */
const SIFT_SPREAD = 0.67;

type Position = NbnnSettings['position'];

/** The points that an index holds or is asked for. */
export type Points = Descriptors<Int8Array | Float32Array>;

/** Turns descriptors and their positions into points whose Euclidean distances suit NBNN. */
export interface Embedding {
  readonly dimensions: number;
  readonly dtype: 'int8' | 'float32';
  /** Squared distances are divided by this, so that scores do not depend on the scale. */
  readonly unit: number;
  /** The same as `place`, in the form that dense SIFT can apply as it goes. */
  readonly projection?: Projection<'int8'>;
  /** What a model file keeps of it. */
  readonly arrays: Learned['arrays'];
  place(descriptors: AnyDescriptors): Promise<Points>;
  /** The same with other position weights. */
  at(position: Position): Embedding;
}

/** Dense SIFT on its half-whitened principal axes, at one length, as bytes. */
function siftEmbedding(
  mean: Float32Array,
  matrix: Float32Array,
  colour: boolean,
  [x, y]: Position,
): Embedding {
  // A position must fit a byte too.
  const length = Math.min(LENGTH, (254 * SIFT_SPREAD) / Math.max(x, y));
  const scale = length / SIFT_SPREAD;
  const position = [x * scale, y * scale] as const;
  const projection: Projection<'int8'> = {
    mean,
    // `length` does not reach the rows of colour, so they shrink here.
    matrix: colour ? matrix.map((value) => (value * length) / LENGTH) : matrix,
    unscaledRows: colour ? COLOUR_DIMENSIONS : 0,
    length,
    position,
    output: 'int8',
  };
  return {
    dimensions: AXES + 2,
    dtype: 'int8',
    unit: scale ** 2,
    projection,
    arrays: { mean, matrix },
    place: (descriptors) => project(descriptors, projection),
    at: (other) => siftEmbedding(mean, matrix, colour, other),
  };
}

/** The caller's descriptors as they are. `spread` is how far they lie from their mean. */
function featureEmbedding(length: number, spread: number, [x, y]: Position): Embedding {
  const scale = spread / SIFT_SPREAD;
  const dimensions = length + 2;
  return {
    dimensions,
    dtype: 'float32',
    unit: scale ** 2,
    arrays: { spread: Float64Array.of(spread) },
    async place({ count, descriptors, positions }) {
      const points = new Float32Array(count * dimensions);
      for (let i = 0; i < count; i++) {
        points.set(descriptors.subarray(i * length, (i + 1) * length), i * dimensions);
        points[i * dimensions + length] = x * scale * (positions[2 * i] - 0.5);
        points[i * dimensions + length + 1] = y * scale * (positions[2 * i + 1] - 0.5);
      }
      return { count, dimensions, descriptors: points, positions };
    },
    at: (other) => featureEmbedding(length, spread, other),
  };
}

/** Shrinks the difference between each orientation bin and the opposite one, which is four on. */
function dampPolarity(rows: Float32Array): Float32Array {
  const damped = new Float32Array(rows.length);
  for (let i = 0; i < rows.length; i++) {
    damped[i] = ((1 + POLARITY) * rows[i] + (1 - POLARITY) * rows[i ^ 4]) / 2;
  }
  return damped;
}

/** Learns an embedding from a sample of the training descriptors. It takes colour if they have it. */
export async function fitEmbedding(
  sample: AnyDescriptors,
  { seed, position, colour }: NbnnSettings,
  run: Run,
): Promise<Embedding> {
  if (run.describer.features)
    return featureEmbedding(sample.dimensions, spreadOf(sample) || 1, position);
  const options = { seed, threads: run.threads, signal: run.signal };
  const rows = siftPart(sample);
  const count = colour ? AXES - COLOUR_DIMENSIONS : AXES;
  const { axes, variances } = await principalAxes(
    dampPolarity(rows),
    SIFT_DIMENSIONS,
    count,
    options,
  );
  // Few or plain images leave axes without variance, which whitening must not blow up.
  const floor = Math.max(variances[0] / 1000, 1);
  const gains = variances.map((variance) => Math.max(variance, floor) ** -WHITENING);
  const sift = {
    mean: Float32Array.from(meanOf(rows, SIFT_DIMENSIONS)),
    matrix: dampPolarity(axes.map((value, i) => value * gains[Math.floor(i / SIFT_DIMENSIONS)])),
  };
  const { mean, matrix } =
    sample.dimensions === SIFT_DIMENSIONS
      ? sift
      : takingColour(sift, colour ? quarterColours(COLOUR_GAIN) : []);
  return siftEmbedding(mean, matrix, colour, position);
}

function meanOf(rows: AnyDescriptors['descriptors'], dimensions: number): Float64Array {
  const sums = new Float64Array(dimensions);
  for (let first = 0; first < rows.length; first += dimensions) {
    for (let i = 0; i < dimensions; i++) sums[i] += rows[first + i];
  }
  return sums.map((total) => total / (rows.length / dimensions));
}

/** The root mean square distance of descriptors from their mean. */
function spreadOf({ count, dimensions, descriptors }: AnyDescriptors): number {
  const mean = meanOf(descriptors, dimensions);
  let squares = 0;
  for (let i = 0; i < descriptors.length; i++) {
    squares += (descriptors[i] - mean[i % dimensions]) ** 2;
  }
  return Math.sqrt(squares / count);
}

/** The embedding whose `arrays` a model file holds. */
export function loadEmbedding(stored: StoredModel, { position, colour }: NbnnSettings): Embedding {
  if (stored.featureDimensions !== undefined) {
    const spread = checkNumber('spread', stored.array('spread', Float64Array, 1)[0], 1e-50, 1e50);
    return featureEmbedding(stored.featureDimensions, spread, position);
  }
  const length = colour ? COLOUR_SIFT_DIMENSIONS : SIFT_DIMENSIONS;
  const mean = stored.array('mean', Float32Array, length);
  return siftEmbedding(mean, stored.array('matrix', Float32Array, AXES * length), colour, position);
}
