import type { DecodeOptions } from '../images/decode';
import type { VectorIndex } from '../search';
import type { Assessment } from './calibration';
import type { ClassStatistics, Neighbours } from './nbnn/vote';
import type { Picture } from './picture';
import type { Run } from './run';
import type { SettingName, Settings } from './settings';
import type { Shard } from './shard';
import type { TrainingSet } from './training-set';

export type { Shard };

/** The kinds of array that a model file can hold. */
export type StoredArray = Uint8Array | Uint32Array | Int32Array | Float32Array | Float64Array;

/** What a classifier writes into a model file. */
export interface Learned {
  /** Small values, kept as JSON. */
  state?: unknown;
  arrays?: Record<string, StoredArray>;
  indexes?: Record<string, VectorIndex<number>>;
}

/** A model file as its classifier reads it. The file may hold anything, so check what it gives. */
export interface StoredModel {
  readonly classCount: number;
  readonly settings: Settings;
  /** The length of the caller's descriptors, or `undefined` for dense SIFT. */
  readonly featureDimensions: number | undefined;
  readonly state: unknown;
  /** The class of each training image, or `undefined` in a file of release 0.1.0. */
  readonly imageClasses: Uint32Array | undefined;
  /** Throws if the array is missing, has another length than `length`, or is not finite. */
  array<T extends StoredArray>(
    name: string,
    type: { new (length: number): T; readonly BYTES_PER_ELEMENT: number },
    length?: number,
  ): T;
  /** Throws if the index is missing or its vectors have another length. */
  index(name: string, dimensions: number): VectorIndex<number>;
  /** The error to throw when the content makes no sense. */
  damaged(reason: string): Error;
}

/** How each descriptor of an image voted. */
export interface Votes {
  /** x and y of each descriptor, from 0 to 1 across the upright image. */
  positions: Float32Array;
  /**
   * One value for each descriptor: how much it favoured the class or, in a model of one class, how
   * unusual it is. Zero is not at all.
   */
  votes: Float32Array;
}

/** The votes for one class. */
export interface ClassVotes extends Votes {
  classNumber: number;
}

/** The numbers of training images that are held out together. */
export type Fold = readonly number[];

/** A training image, by its number, and how far it is from a query. */
export interface NearImage {
  image: number;
  distance: number;
}

/**
 * The learned state of one method. Classes and training images are numbers, and the model keeps
 * their names. Images count in the order of `set.used`, and those of each `add` follow.
 */
export interface Classifier {
  /** The settings in use, with defaults and choices filled in. */
  readonly settings: Settings;
  /** How many pictures one call of `score` should get when that many are ready. */
  readonly batchSize: number;
  /** How many images calibration may hold out, where the default of 2,000 would take long. */
  readonly mostHeldOut?: number;
  /** Whether calibration also learns a factor for each class's score. `evidence` is then their logarithm. */
  readonly weighsClasses?: boolean;
  /** Whether it holds only some of its images, as a shard does, and so cannot be tested on them. */
  readonly isPart?: boolean;
  /** Whether it was loaded in need of `settle`. */
  readonly unsettled?: boolean;
  /**
   * Gives `undefined` for a picture without descriptors. `settings` differ from the classifier's
   * own in query-time settings only.
   */
  score(pictures: Picture[], settings: Settings, run: Run): Promise<(Assessment | undefined)[]>;
  /**
   * For each fold in turn, what `score` would give its images had none of them been learned.
   * `confidence`, `novelty` and `audit` all come from this. It is called once after training, and
   * again after changes, also in a loaded model.
   */
  holdOut(folds: readonly Fold[], run: Run): AsyncIterable<Assessment[]>;
  save(): Learned;
  dispose(): void;
  /** Takes more images, or none if it fails. Returns the labels, less new ones without descriptors. */
  add?(set: TrainingSet, run: Run): Promise<string[]>;
  /** Forgets images, given in rising order. Later ones move down. `removeClass` follows for an emptied class. */
  remove?(images: readonly number[]): Promise<void>;
  /** Forgets a class and its images. Later classes and images move down. */
  removeClass?(classNumber: number): Promise<void>;
  /** The costly part of any number of changes. It runs before the next use, or save, after them. */
  settle?(run: Run): Promise<void>;
  /** At most `k` training images, the most alike first. */
  similar?(
    picture: Picture,
    k: number,
    settings: Settings,
    run: Run,
  ): Promise<NearImage[] | undefined>;
  /** The votes for a class, by default the best one. With one class, what is unusual. */
  explain?(
    picture: Picture,
    classNumber: number | undefined,
    settings: Settings,
    run: Run,
  ): Promise<ClassVotes | undefined>;
  /** The search of `score` without its vote, so that shards can be merged in between. */
  neighbours?(
    pictures: Picture[],
    settings: Settings,
    run: Run,
  ): Promise<(Neighbours | undefined)[]>;
  classStatistics?(): Pick<ClassStatistics, 'classSizes' | 'votes' | 'shard'>;
}

/** One way to classify images: a line in the table of `methods.ts`. */
export interface Method {
  readonly name: string;
  /** One line for `--help`. */
  readonly description: string;
  /** The settings that it reads, besides `method` and `seed`. */
  readonly settings: readonly SettingName[];
  /** Whether it works on descriptors, and so can take the caller's `features`. */
  readonly takesFeatures: boolean;
  /** The only features that it works on, which then need not be given. */
  readonly features?: 'dinov2';
  /** Whether `train` takes a `shard`. */
  readonly shardable?: boolean;
  /** Whether one class is enough to train on. */
  readonly takesOneClass?: boolean;
  /** How its pictures are decoded. With `features` this is not asked. */
  decoding(settings: Settings): DecodeOptions;
  /** `settings` are checked, and hold only what the caller gave. */
  train(set: TrainingSet, settings: Settings, run: Run, shard?: Shard): Promise<Classifier>;
  /** What the checks of `core/validate` refuse in here is reported as damage. */
  load(stored: StoredModel): Classifier | Promise<Classifier>;
}
