import type { DecodeOptions } from '../../images/decode';
import type { Kernel } from '../../native';
import type { Assessment } from '../calibration';
import type { Picture } from '../picture';
import type { Run } from '../run';
import type { SettingName, Settings } from '../settings';
import type { TrainingSet } from '../training-set';
import type { Fold, Learned, NearImage, StoredModel } from '../types';
import type { Table } from './table';

/** The settings of a baseline. Those that its two halves name have their defaults filled in. */
export type FullSettings = Required<Settings>;

/** Turns a picture into one vector v, scaled so that K(v, v) = 1 under its encoding's kernel. */
export interface Encoder {
  readonly dimensions: number;
  /** The size of its vocabulary, which few distinct descriptors make smaller than was asked. */
  readonly words?: number;
  /** Gives `undefined` for a picture without descriptors. */
  encode(picture: Picture, step: number, run: Run): Promise<Float32Array | undefined>;
  save(): Learned;
  dispose(): void;
}

/** The first half of a baseline's name. */
export interface Encoding {
  readonly name: string;
  readonly description: string;
  /** How its vectors are compared. */
  readonly kernel: Kernel;
  /** Each setting that it reads, but for `queryStep`, which follows `step`. */
  readonly defaults: Settings;
  readonly takesFeatures: boolean;
  decoding(settings: FullSettings): DecodeOptions;
  /** Settings that it chooses from the training images, in place of its defaults. */
  choose?(set: TrainingSet, given: Settings, run: Run): Promise<Settings>;
  /** The most dimensions that an encoder with these settings can have. */
  maxDimensions(settings: FullSettings): number;
  fit(set: TrainingSet, settings: FullSettings, run: Run): Promise<Encoder>;
  load(stored: StoredModel, settings: FullSettings): Encoder;
}

/** The vectors of the training images. */
export interface Samples {
  /** Disposed of after `holdOut`, unless it has become the scorer's `table`. */
  vectors: Table;
  kernel: Kernel;
  classes: Uint32Array;
  classCount: number;
  /** Equal for equal vectors: for keys of `run.cache.get`. */
  key: string;
}

/** Scores encoded images. */
export interface Scorer {
  /** The table that it scores against, if it has one. */
  readonly table?: Table;
  score(queries: Table, settings: FullSettings, run: Run): Promise<Assessment[]>;
  /** As that of a `Classifier`. `samples` are those that it was trained on. */
  holdOut(
    samples: Samples,
    folds: readonly Fold[],
    settings: FullSettings,
    run: Run,
  ): AsyncIterable<Assessment[]>;
  /** The nearest training images of each query, if it keeps them. */
  nearest?(queries: Table, k: number, run: Run): Promise<NearImage[][]>;
  save(): Learned;
  dispose(): void;
}

/** The second half of a baseline's name. */
export interface Learner {
  readonly name: string;
  readonly description: string;
  readonly settings: readonly SettingName[];
  /** Its settings for a training set of so many images. Throws if they are too many. */
  defaults(imageCount: number, kernel: Kernel): Settings;
  train(samples: Samples, settings: FullSettings, run: Run): Promise<Scorer>;
  load(stored: StoredModel, kernel: Kernel, dimensions: number): Scorer;
}
