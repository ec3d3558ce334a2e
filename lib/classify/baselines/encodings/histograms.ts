import { project, projectedDimensions, type Projection } from '../../../images/project';
import type { Kernel } from '../../../native';
import { VectorIndex } from '../../../search';
import { lloyd } from '../../../search/internal';
import type { Run } from '../../run';
import type { Settings } from '../../settings';
import type { TrainingSet } from '../../training-set';
import type { Encoder, Encoding, FullSettings } from '../types';
import { decoding, learnFromSample, SIFT_DEFAULTS, siftOf } from './descriptors';
import { cellCount, cellsAt, cellsBefore, levelWeight } from './pyramid';
import { learnWhitening, loadWhitening, type Whitening } from './whitening';

const KMEANS_ITERATIONS = 15;

/** How quickly a word's share of a descriptor falls as it lies further away. */
const SHARPNESS = 10;

/** What tells the encodings that count words apart. */
interface Counting {
  /** How many of its nearest words share each descriptor. */
  nearestWords: number;
  kernel: Kernel;
}

/** A bag keeps no layout, so it depends on fine texture and loses nothing by mirroring. */
const BAG: Settings = { words: 400, pyramid: 0, step: 6, binSizes: [2, 3, 5, 8, 12], mirror: true };
const PYRAMID: Settings = { words: 1000, pyramid: 2, step: 5 };

/** A bag of words (Csurka and others): how often each word of a vocabulary is the nearest. */
export const bow = histograms('bow', 'a bag of visual words', BAG, {
  nearestWords: 1,
  kernel: 'linear',
});

/** The kernel codebook (van Gemert and others): a descriptor is shared by its 4 nearest words. */
export const soft = histograms('soft', 'a bag of softly assigned words', BAG, {
  nearestWords: 4,
  kernel: 'linear',
});

/** Spatial pyramid matching: bags of words in ever finer cells, compared by intersection. */
export const spm = histograms('spm', 'a spatial pyramid of words', PYRAMID, {
  nearestWords: 1,
  kernel: 'intersection',
});

function histograms(
  name: string,
  description: string,
  defaults: Settings,
  counting: Counting,
): Encoding {
  return {
    name,
    description,
    kernel: counting.kernel,
    defaults: { ...SIFT_DEFAULTS, ...defaults },
    takesFeatures: true,
    decoding,
    maxDimensions: ({ words, pyramid }) => words * cellCount(pyramid),
    async fit(set, settings, run) {
      const whitening = await learnWhitening(set, settings, run);
      const vocabulary = await learnVocabulary(inBytes(whitening), set, settings, run);
      return encoderOf(whitening, vocabulary, counting, settings);
    },
    load(stored, settings) {
      const whitening = loadWhitening(stored, settings);
      const vocabulary = stored.index('vocabulary', projectedDimensions(inBytes(whitening)));
      if (vocabulary.size !== settings.words)
        throw stored.damaged('its vocabulary has the wrong size');
      return encoderOf(whitening, vocabulary, counting, settings);
    },
  };
}

/** Bytes are searched several times faster than floats. The scale leaves room for 3 deviations. */
function inBytes({ mean, matrix, length }: Whitening): Projection<'int8'> {
  if (length) return { mean, matrix, length: 200, output: 'int8' };
  return { mean, matrix: matrix.map((value) => 40 * value), output: 'int8' };
}

async function learnVocabulary(
  projection: Projection<'int8'>,
  set: TrainingSet,
  settings: FullSettings,
  run: Run,
): Promise<VectorIndex<number>> {
  const { threads, signal } = run;
  const { words, seed } = settings;
  const dimensions = projectedDimensions(projection);
  const centres = await learnFromSample(
    ['vocabulary', words],
    set,
    settings,
    run,
    async (sample) => {
      run.progress('learning the vocabulary', 0, 1);
      const { descriptors, count } = await project(sample, projection);
      const options = { iterations: KMEANS_ITERATIONS, seed, threads, signal };
      const { centroids } = await lloyd(descriptors, dimensions, Math.min(words, count), options);
      run.progress('learning the vocabulary', 1, 1);
      return Int8Array.from(centroids, Math.round);
    },
  );
  const vocabulary = new VectorIndex<number>({ dimensions, dtype: 'int8', type: 'flat', threads });
  await vocabulary.add(centres);
  return vocabulary;
}

function encoderOf(
  whitening: Whitening,
  vocabulary: VectorIndex<number>,
  counting: Counting,
  settings: FullSettings,
): Encoder {
  const projection = inBytes(whitening);
  const words = vocabulary.size;
  const levels = settings.pyramid;
  const k = Math.min(counting.nearestWords, words);
  return {
    words,
    dimensions: words * cellCount(levels),
    async encode(picture, step, run) {
      const { count, descriptors, positions } = await run.describer.describe(
        picture,
        siftOf(settings, step),
        projection,
      );
      if (count === 0) return undefined;
      const { ids, distances } = await vocabulary.searchBatch(descriptors, k, {
        signal: run.signal,
      });
      const histogram = countWords(ids, sharesOf(distances, k), positions, words, levels);
      // Roots make the dot product Hellinger's kernel, which suits counts much better.
      return counting.kernel === 'linear' ? histogram.map(Math.sqrt) : histogram;
    },
    save: () => ({
      arrays: { mean: whitening.mean, matrix: whitening.matrix },
      indexes: { vocabulary },
    }),
    dispose: () => vocabulary.dispose(),
  };
}

/** Each descriptor's shares in its `k` nearest words: a Gaussian of the distance, summing to 1. */
export function sharesOf(distances: Float64Array, k: number): Float32Array {
  const shares = new Float32Array(distances.length).fill(1);
  for (let first = 0; k > 1 && first < distances.length; first += k) {
    // The width follows the distances, so that descriptors may have any scale.
    const width = distances[first + k - 1] / SHARPNESS || 1;
    let total = 1;
    for (let i = first + 1; i < first + k; i++) {
      total += shares[i] = Math.exp((distances[first] - distances[i]) / width);
    }
    for (let i = first; i < first + k; i++) shares[i] /= total;
  }
  return shares;
}

/** The weighted histograms of all cells of a pyramid. Together they sum to 1. */
export function countWords(
  nearest: ArrayLike<number>,
  shares: Float32Array,
  positions: Float32Array,
  words: number,
  levels: number,
): Float32Array {
  const count = positions.length / 2;
  const k = shares.length / count;
  const histogram = new Float32Array(words * cellCount(levels));
  for (let level = 0; level <= levels; level++) {
    const cells = cellsAt(level, positions);
    const ofLevel = histogram.subarray(words * cellsBefore(level));
    const weight = levelWeight(level, levels) / count;
    for (let i = 0; i < count; i++) {
      for (let j = i * k; j < (i + 1) * k; j++)
        ofLevel[cells[i] * words + nearest[j]] += weight * shares[j];
    }
  }
  return histogram;
}
