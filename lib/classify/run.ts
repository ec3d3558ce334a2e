import { availableParallelism } from 'node:os';
import { throwIfAborted } from '../core/errors';
import { mapOrdered } from '../core/map-ordered';
import { checkSignal, checkThreads, invalid } from '../core/validate';
import { emitWarning, type Warn } from '../images/types';
import { Cache } from './cache';
import { Describer } from './describer';
import type { FeatureExtractor } from './features';
import type { Workspace } from './workspace';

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

/** One call: its threads, progress and signal. It carries the call's cache and describer. */
export class Run {
  readonly threads: number;
  readonly warn: Warn;
  readonly signal: AbortSignal | undefined;
  readonly cache: Cache;
  readonly describer: Describer;
  readonly #options: RunOptions;

  constructor(options: RunOptions) {
    const { onProgress, workspace, rereads = false, features, featureDimensions } = options;
    if (onProgress !== undefined && typeof onProgress !== 'function') {
      throw invalid('onProgress', 'a function', onProgress);
    }
    this.warn = options.onWarning ?? emitWarning;
    if (typeof this.warn !== 'function') throw invalid('onWarning', 'a function', this.warn);
    this.threads = checkThreads(options.threads);
    this.signal = checkSignal(options.signal);
    this.cache = new Cache(workspace, rereads, features?.name);
    this.describer = new Describer(this.cache, features, featureDimensions);
    this.#options = options;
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
}
