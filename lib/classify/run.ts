import { availableParallelism } from 'node:os';
import { NbnnError, throwIfAborted } from '../core/errors';
import { mapOrdered } from '../core/map-ordered';
import { checkSignal, checkThreads, invalid } from '../core/validate';
import type { DecodeOptions } from '../images/decode';
import { describe, type SiftSettings } from '../images/describe';
import { project, type ProjectedValues, type Projection } from '../images/project';
import { type Descriptors, emitWarning, type ImageSource, type Warn } from '../images/types';
import { extractFeatures, type FeatureExtractor } from './features';
import { readPicture, type Picture } from './picture';
import type { Entry } from './training-set';
import { type CacheKind, Workspace } from './workspace';

/** Items that wait for a thread, so that none idles while the main thread is busy. */
const LOOK_AHEAD = 8;

/** How far a long call has come. */
export interface Progress {
  /** What is being done, in a few words, such as `reading images`. */
  phase: string;
  done: number;
  /** Missing while the length of an iterable is unknown. */
  total?: number;
}

/** Options of every long call. */
export interface CallOptions {
  onProgress?: (progress: Progress) => void;
  /** Told of one picture under two labels. Default: `process.emitWarning`. */
  onWarning?: Warn;
  signal?: AbortSignal;
  /** Shares decoded images, descriptors and vocabularies with other calls. */
  workspace?: Workspace;
}

/** The keys of {@link CallOptions}. */
export const CALL_OPTION_NAMES = ['onProgress', 'onWarning', 'signal', 'workspace'] as const;

/** What a {@link Run} is made from. */
export interface RunOptions extends CallOptions {
  features?: FeatureExtractor;
  /** The length of the features' descriptors, if it is known. */
  featureDimensions?: number;
  threads?: number;
  /** Whether the call passes over its images more than once, and so wants a cache in any case. */
  rereads?: boolean;
}

/** The surroundings of one call: its descriptor source, cache, threads, progress and signal. */
export class Run {
  readonly features: FeatureExtractor | undefined;
  readonly threads: number;
  readonly warn: Warn;
  readonly signal: AbortSignal | undefined;
  /** The length of the features' descriptors, once any have been seen. */
  #featureDimensions: number | undefined;
  readonly #options: RunOptions;
  readonly #workspace: Workspace | undefined;

  constructor(options: RunOptions) {
    this.features = options.features;
    this.threads = checkThreads(options.threads);
    this.signal = checkSignal(options.signal);
    this.#featureDimensions = options.featureDimensions;
    if (options.onProgress !== undefined && typeof options.onProgress !== 'function') {
      throw invalid('onProgress', 'a function', options.onProgress);
    }
    if (options.workspace !== undefined && !(options.workspace instanceof Workspace)) {
      throw invalid('workspace', 'a Workspace', options.workspace);
    }
    this.warn = options.onWarning ?? emitWarning;
    if (typeof this.warn !== 'function') throw invalid('onWarning', 'a function', this.warn);
    this.#options = options;
    this.#workspace = options.workspace ?? (options.rereads ? new Workspace() : undefined);
  }

  /** Reports progress, and throws if the call was cancelled. */
  progress(phase: string, done: number, total?: number): void {
    throwIfAborted(this.signal);
    this.#options.onProgress?.({ phase, done, total });
  }

  /** Results leave in order, so with one item for each core a slow item would idle the rest. */
  get #lookAhead(): number {
    const hasAllCores = this.threads > 1 && this.threads >= availableParallelism();
    if (!hasAllCores) return this.threads;
    // In an endless prediction, images that wait long outlive the young heap and pile up.
    return this.threads + (this.#options.rereads ? LOOK_AHEAD : this.threads);
  }

  /** Runs `work` on several items at once, and yields the results in order. */
  map<T, R>(
    items: Iterable<T> | AsyncIterable<T>,
    work: (item: T, index: number) => Promise<R>,
    concurrency: number = this.#lookAhead,
  ): AsyncGenerator<R> {
    return mapOrdered(items, work, { concurrency, signal: this.signal });
  }

  /** Decodes an image, or finds it in the workspace. An unusable image gives its error. */
  async picture(
    image: ImageSource,
    decoding: DecodeOptions,
    cache: boolean = true,
  ): Promise<Picture | NbnnError> {
    const make = (): Promise<Picture> => readPicture(image, decoding);
    const workspace = this.#workspace;
    const hasIdentity = typeof image === 'string' || image instanceof Object;
    try {
      if (!workspace || !cache || !hasIdentity) return await make();
      return await workspace.get([workspace.keyOf(image), decoding], 'pixels', make);
    } catch (error) {
      if (error instanceof NbnnError) return error;
      throw error;
    }
  }

  /**
   * The caller's features if there are any (`sift` is then ignored), else dense SIFT.
   * The count may be 0. The result may be shared, so leave it unchanged.
   */
  describe(picture: Picture, sift: SiftSettings): Promise<Descriptors<Uint8Array | Float32Array>>;
  describe<Output extends Projection['output']>(
    picture: Picture,
    sift: SiftSettings,
    projection: Projection<Output>,
  ): Promise<Descriptors<ProjectedValues[Output]>>;
  async describe(
    picture: Picture,
    sift: SiftSettings,
    projection?: Projection,
  ): Promise<Descriptors<ArrayBufferView>> {
    if (this.features) {
      const own = await this.#extract(this.features, picture);
      return projection ? project(own, projection) : own;
    }
    // Projecting as they are made is as quick as projecting stored descriptors.
    if (projection) return describe(picture.pixels, sift, projection);
    const make = (): Promise<Descriptors> => describe(picture.pixels, sift);
    return this.memo([picture.fingerprint, sift], make, 'sift');
  }

  /** The length of the features' descriptors, which a training image shows if it is not yet known. */
  async featureLength(entry: Entry): Promise<number | undefined> {
    if (this.features && this.#featureDimensions === undefined) {
      const picture = await entry.picture();
      if (picture instanceof NbnnError) throw picture;
      await this.#extract(this.features, picture);
    }
    return this.#featureDimensions;
  }

  async #extract(features: FeatureExtractor, picture: Picture): Promise<Descriptors<Float32Array>> {
    const extract = (): Promise<Descriptors<Float32Array>> =>
      extractFeatures(features, picture.pixels);
    const found = await this.memo([picture.fingerprint], extract, 'features');
    this.#featureDimensions ??= found.dimensions;
    if (found.dimensions !== this.#featureDimensions) {
      const name = `dimensions of the features "${features.name}"`;
      throw invalid(
        name,
        `${this.#featureDimensions}, as before,`,
        found.dimensions,
        'FEATURES_MISMATCH',
      );
    }
    return found;
  }

  /**
   * Shares a value, such as a vocabulary, with other runs in the same workspace. `key` must hold
   * all that the value depends on (`set.key`, settings), but for the features, which are added.
   * The value must be plain data: objects, arrays and typed arrays.
   */
  memo<T>(key: unknown[], make: () => Promise<T>, kind: CacheKind = 'costly'): Promise<T> {
    // Only a later call could want these again.
    if (!this.#options.workspace && (kind === 'sift' || kind === 'encoded')) return make();
    return this.#workspace?.get([this.features?.name, ...key], kind, make) ?? make();
  }
}
