import { NbnnError } from '../core/errors';
import { Queue } from '../core/queue';
import type { FeatureExtractor } from './features';
import type { Settings } from './settings';
import type { Entry, Skipped } from './training-set';
import type { Classifier, Method } from './types';

/** What a model is made of. */
export interface ModelParts {
  readonly method: Method;
  readonly classifier: Classifier;
  readonly settings: Settings;
  labels: readonly string[];
  readonly features: FeatureExtractor | undefined;
  readonly featureDimensions: number | undefined;
  readonly threads: number | undefined;
}

/** The state that a model and its views share, and the order in which they may use it. */
export class ModelCore {
  /** The label of each training picture, by its fingerprint. */
  readonly seen = new Map<string, string>();
  skipped: readonly Skipped[] = [];
  /** Keeps calls of `add`, `removeClass` and `save` in the order made. */
  readonly changes = new Queue();
  readonly #gate = new Queue();
  readonly #running = new Set<Promise<unknown>>();
  #disposed = false;

  constructor(readonly parts: ModelParts) {}

  /** Notes which images were learned, and which were not. */
  record(used: readonly Entry[], skipped: readonly Skipped[]): void {
    for (const { fingerprint, label } of used) this.seen.set(fingerprint, label);
    this.skipped = [...this.skipped, ...skipped.toSorted((a, b) => a.index - b.index)];
  }

  /** Runs `task` beside other reads, but never during a write. */
  async read<T>(task: () => Promise<T>): Promise<T> {
    const { result } = await this.#gate.run(() => ({ result: this.#start(task) }));
    return result;
  }

  /** Runs `task` alone. */
  write<T>(task: () => Promise<T>): Promise<T> {
    return this.#gate.run(async () => {
      await Promise.allSettled(this.#running);
      return this.#start(task);
    });
  }

  #start<T>(task: () => Promise<T>): Promise<T> {
    this.checkOpen();
    const result = task();
    const finish = (): void => {
      this.#running.delete(result);
      if (this.#disposed) this.#freeIfIdle();
    };
    this.#running.add(result);
    result.then(finish, finish);
    return result;
  }

  checkOpen(): void {
    if (this.#disposed) throw new NbnnError('DISPOSED', 'The model has been disposed');
  }

  /** Frees the classifier, after the reads or the write that it is in. */
  dispose(): void {
    if (this.#disposed) return;
    this.#disposed = true;
    this.#freeIfIdle();
  }

  #freeIfIdle(): void {
    if (this.#running.size === 0) this.parts.classifier.dispose();
  }
}
