import type { DecodeOptions } from '../images/decode';
import type { VectorIndex } from '../search';
import type { Ballot, Neighbours } from './nbnn/vote';
import type { Picture } from './picture';
import type { Run } from './run';
import type { SettingName, Settings } from './settings';
import type { TrainingSet } from './training-set';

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
  /** One value for each descriptor: how much it favoured the class. Zero is no support. */
  votes: Float32Array;
}

/** The votes for one class. */
export interface ClassVotes extends Votes {
  classNumber: number;
}

/** The learned state of one method. Classes are numbers; the model keeps their labels. */
export interface Classifier {
  /** The settings in use, with defaults and choices filled in. */
  readonly settings: Settings;
  /** How many pictures one call of `score` should get when that many are ready. */
  readonly batchSize: number;
  /**
   * One score for each class, higher is better, or `undefined` for a picture without descriptors.
   * `settings` differ from the classifier's own in query-time settings only.
   */
  score(pictures: Picture[], settings: Settings, run: Run): Promise<(Float64Array | undefined)[]>;
  save(): Learned;
  dispose(): void;
  /** Takes more images, or none if it fails. Returns the labels, less new ones without descriptors. */
  add?(set: TrainingSet, run: Run): Promise<string[]>;
  /** Forgets a class. The classes after it move down by one. */
  removeClass?(classNumber: number): Promise<void>;
  /** The votes for a class, by default the best one. */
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
  ballot?(): Omit<Ballot, 'labels'>;
}

/** Which part of a sharded model this is. */
export interface Shard {
  /** From 0 to `count` − 1. */
  index: number;
  count: number;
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
  /** Whether `train` takes a `shard`. */
  readonly shardable?: boolean;
  /** How its pictures are decoded. With `features` this is not asked. */
  decoding(settings: Settings): DecodeOptions;
  /** `settings` are checked, and hold only what the caller gave. */
  train(set: TrainingSet, settings: Settings, run: Run, shard?: Shard): Promise<Classifier>;
  /** What the checks of `core/validate` refuse in here is reported as damage. */
  load(stored: StoredModel): Classifier | Promise<Classifier>;
}
