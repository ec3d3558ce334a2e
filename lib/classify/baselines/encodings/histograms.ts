import { SIFT_DIMENSIONS } from '../../../images/describe';
import type { Kernel } from '../../../native';
import { VectorIndex } from '../../../search';
import { kmeans } from '../../../search/internal';
import type { Run } from '../../run';
import type { AnyDescriptors } from '../../sample-descriptors';
import type { Settings } from '../../settings';
import type { TrainingSet } from '../../training-set';
import type { Encoder, Encoding, FullSettings } from '../types';
import { decoding, learnFromSample, SIFT_DEFAULTS, siftOf } from './descriptors';
import { cellCount, cellsAt, cellsBefore, levelWeight } from './pyramid';

const KMEANS_ITERATIONS = 15;

/** How quickly a word's share of a descriptor falls as it lies further away. */
const SHARPNESS = 6;

interface Words {
  words: Uint8Array | Float32Array;
  dimensions: number;
}

/** What tells the encodings that count words apart. */
interface Counting {
  /** How many of its nearest words share each descriptor. */
  nearestWords: number;
  kernel: Kernel;
}

/** A bag of words: how often each word of a k-means vocabulary is the nearest. */
export const bow = histograms(
  'bow',
  'a bag of visual words',
  { words: 400, pyramid: 0 },
  {
    nearestWords: 1,
    kernel: 'linear',
  },
);

/** The kernel codebook: each descriptor is shared among its four nearest words. */
export const soft = histograms(
  'soft',
  'a bag of softly assigned words',
  { words: 400, pyramid: 0 },
  {
    nearestWords: 4,
    kernel: 'linear',
  },
);

/** Spatial pyramid matching: bags of words in ever finer cells, compared by intersection. */
export const spm = histograms(
  'spm',
  'a spatial pyramid of words',
  { words: 400, pyramid: 2 },
  {
    nearestWords: 1,
    kernel: 'intersection',
  },
);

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
    fit: async (set, settings, run) =>
      encoderOf(await learnVocabulary(set, settings, run), counting, settings),
    load(stored, settings) {
      const vocabulary = stored.index('vocabulary', stored.featureDimensions ?? SIFT_DIMENSIONS);
      if (vocabulary.size !== settings.words)
        throw stored.damaged('its vocabulary has the wrong size');
      return encoderOf(vocabulary, counting, settings);
    },
  };
}

async function learnVocabulary(
  set: TrainingSet,
  settings: FullSettings,
  run: Run,
): Promise<VectorIndex<number>> {
  const { threads, signal } = run;
  const cluster = async ({ descriptors, dimensions, count }: AnyDescriptors): Promise<Words> => {
    run.progress('learning the vocabulary', 0, 1);
    const options = { iterations: KMEANS_ITERATIONS, seed: settings.seed, threads, signal };
    const { centroids } = await kmeans(
      descriptors,
      dimensions,
      Math.min(settings.words, count),
      options,
    );
    run.progress('learning the vocabulary', 1, 1);
    // Bytes are searched several times faster than floats.
    const words =
      descriptors instanceof Uint8Array ? Uint8Array.from(centroids, Math.round) : centroids;
    return { words, dimensions };
  };
  const { words, dimensions } = await learnFromSample(
    ['vocabulary', settings.words],
    set,
    settings,
    run,
    cluster,
  );
  const dtype = words instanceof Uint8Array ? 'uint8' : 'float32';
  const vocabulary = new VectorIndex<number>({ dimensions, dtype, type: 'flat', threads });
  await vocabulary.add(words);
  return vocabulary;
}

function encoderOf(
  vocabulary: VectorIndex<number>,
  counting: Counting,
  settings: FullSettings,
): Encoder {
  const words = vocabulary.size;
  const levels = settings.pyramid;
  const k = Math.min(counting.nearestWords, words);
  return {
    words,
    dimensions: words * cellCount(levels),
    async encode(picture, step, run) {
      const { count, descriptors, positions } = await run.describe(picture, siftOf(settings, step));
      if (count === 0) return undefined;
      const { ids, distances } = await vocabulary.searchBatch(descriptors, k, {
        signal: run.signal,
      });
      const histogram = countWords(ids, sharesOf(distances, k), positions, words, levels);
      // Roots make the dot product Hellinger's kernel, which suits counts much better.
      return counting.kernel === 'linear' ? histogram.map(Math.sqrt) : histogram;
    },
    save: () => ({ indexes: { vocabulary } }),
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
