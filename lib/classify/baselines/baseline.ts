import { createHash, randomUUID } from 'node:crypto';
import { NbnnError } from '../../core/errors';
import type { Assessment } from '../calibration';
import type { Picture } from '../picture';
import type { Run } from '../run';
import type { SettingName, Settings } from '../settings';
import type { TrainingSet } from '../training-set';
import type { Classifier, Fold, Learned, Method, StoredModel } from '../types';
import { Table } from './table';
import type { Encoder, Encoding, FullSettings, Learner, Samples, Scorer } from './types';

/** The most values in one image's vector, and in those of all training images together. */
const ENCODING_LIMITS = { dimensions: 2 ** 22, values: 2 ** 30 };

/** An encoder whose vectors are shared with other calls in a workspace. */
interface KeyedEncoder {
  encoder: Encoder;
  /** Equal for encoders that give equal vectors. */
  key: string;
}

/** The method that encodes each image as one vector, and then learns from those. */
export function baseline(encoding: Encoding, learner: Learner): Method {
  const names = Object.keys(encoding.defaults) as SettingName[];
  const filled = (settings: Settings): FullSettings => {
    const full = { seed: 0, ...encoding.defaults, ...settings };
    return (full.step ? { queryStep: full.step, ...full } : full) as FullSettings;
  };
  return {
    name: `${encoding.name}-${learner.name}`,
    description: `${encoding.description}, with ${learner.description}`,
    settings: [
      ...names,
      ...(names.includes('step') ? ['queryStep' as const] : []),
      ...learner.settings,
    ],
    takesFeatures: encoding.takesFeatures,
    decoding: (settings) => encoding.decoding(filled(settings)),

    async train(set, given, run) {
      const defaults = learner.defaults(set.size, encoding.kernel);
      const settings = filled({
        ...defaults,
        ...given,
        ...(await encoding.choose?.(set, given, run)),
      });
      const tooLong = (): boolean => encoding.maxDimensions(settings) > longestFor(set.size);
      while (given.pyramid === undefined && settings.pyramid > 0 && tooLong()) settings.pyramid--;
      checkSize(set.size, encoding.maxDimensions(settings));
      const identity = [encoding.name, set.key, settings.seed, names.map((name) => settings[name])];
      const key = createHash('sha1').update(JSON.stringify(identity)).digest('hex');
      const encoder = await encoding.fit(set, settings, run);
      const vectors = Table.empty(set.size, encoder.dimensions);
      try {
        const classes = await encodeSet({ encoder, key }, set, settings.step, vectors, run);
        const samples = {
          vectors,
          kernel: encoding.kernel,
          classes,
          classCount: set.labels.length,
          key,
        };
        const scorer = await learner.train(samples, settings, run);
        const words = encoder.words && { words: encoder.words };
        return new Baseline({ encoder, key }, scorer, { ...settings, ...words }, samples);
      } catch (error) {
        encoder.dispose();
        vectors[Symbol.dispose]();
        throw error;
      }
    },

    load(stored: StoredModel) {
      const settings = filled({ ...learner.defaults(1, encoding.kernel), ...stored.settings });
      checkSize(1, encoding.maxDimensions(settings));
      const encoder = encoding.load(stored, settings);
      const scorer = learner.load(stored, encoding.kernel, encoder.dimensions);
      return new Baseline({ encoder, key: randomUUID() }, scorer, settings);
    },
  };
}

function longestFor(imageCount: number): number {
  return Math.min(ENCODING_LIMITS.dimensions, Math.floor(ENCODING_LIMITS.values / imageCount));
}

function checkSize(imageCount: number, dimensions: number): void {
  const limit = longestFor(imageCount);
  if (dimensions <= limit) return;
  throw new NbnnError(
    'LIMIT_EXCEEDED',
    `These settings give each image ${dimensions} values, and the limit for ${imageCount} images ` +
      `is ${limit}. Lower words or pyramid`,
  );
}

function encode(
  { encoder, key }: KeyedEncoder,
  picture: Picture,
  step: number,
  run: Run,
): Promise<Float32Array | undefined> {
  const make = (): Promise<Float32Array | undefined> => encoder.encode(picture, step, run);
  return run.cache.get([key, step, picture.fingerprint], make, 'encoded');
}

/** Appends the vector of each image that has one, and returns their classes. */
async function encodeSet(
  encoder: KeyedEncoder,
  set: TrainingSet,
  step: number,
  vectors: Table,
  run: Run,
): Promise<Uint32Array> {
  const classes: number[] = [];
  const encoded = set.map('encoding images', (picture) => encode(encoder, picture, step, run));
  for await (const { index, value } of encoded) {
    vectors.append(value);
    classes.push(set.classes[index]);
  }
  return Uint32Array.from(classes);
}

class Baseline implements Classifier {
  readonly batchSize = 48;
  readonly similar: Classifier['similar'];

  constructor(
    private readonly keyed: KeyedEncoder,
    private readonly scorer: Scorer,
    readonly settings: Settings,
    /** Kept from training until `holdOut`. */
    private samples?: Samples,
  ) {
    const { nearest } = scorer;
    this.similar =
      nearest &&
      (async (picture, k, { step }, run) => {
        const vector = await encode(keyed, picture, step as number, run);
        if (!vector) return undefined;
        using query = Table.of(vector, vector.length);
        return (await nearest(query, k, run))[0];
      });
  }

  async score(
    pictures: Picture[],
    settings: Settings,
    run: Run,
  ): Promise<(Assessment | undefined)[]> {
    const full = settings as FullSettings;
    using queries = Table.empty(pictures.length, this.keyed.encoder.dimensions);
    const rows: (number | undefined)[] = [];
    const vectors = run.map(pictures, (picture) =>
      encode(this.keyed, picture, full.queryStep, run),
    );
    for await (const vector of vectors) {
      rows.push(vector && queries.count);
      if (vector) queries.append(vector);
    }
    const scores = queries.count > 0 ? await this.scorer.score(queries, full, run) : [];
    return rows.map((row) => (row === undefined ? undefined : scores[row]));
  }

  async *holdOut(folds: readonly Fold[], run: Run): AsyncGenerator<Assessment[]> {
    if (!this.samples) throw new NbnnError('INTERNAL', 'The training vectors are gone');
    yield* this.scorer.holdOut(this.samples, folds, this.settings as FullSettings, run);
    this.#releaseSamples();
  }

  #releaseSamples(): void {
    if (this.samples?.vectors !== this.scorer.table) this.samples?.vectors[Symbol.dispose]();
    this.samples = undefined;
  }

  save(): Learned {
    const [encoder, scorer] = [this.keyed.encoder.save(), this.scorer.save()];
    return {
      arrays: { ...encoder.arrays, ...scorer.arrays },
      indexes: { ...encoder.indexes, ...scorer.indexes },
    };
  }

  dispose(): void {
    this.#releaseSamples();
    this.keyed.encoder.dispose();
    this.scorer.dispose();
  }
}
