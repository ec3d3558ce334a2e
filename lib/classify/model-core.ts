import { NbnnError } from '../core/errors';
import { Queue } from '../core/queue';
import type { Calibration } from './calibration';
import type { FeatureExtractor } from './features';
import { calibrateOnHeldOut } from './hold-out';
import type { Run } from './run';
import type { Settings } from './settings';
import type { TrainingImages } from './training-images';
import type { Skipped } from './training-set';
import type { Classifier, Method } from './types';

/** What a model is made of. */
export interface ModelParts {
  readonly method: Method;
  readonly classifier: Classifier;
  readonly settings: Settings;
  labels: readonly string[];
  images: TrainingImages;
  /** A model that release 0.1.0 trained has none, and no names for its images. */
  calibration: Calibration | undefined;
  readonly features: FeatureExtractor | undefined;
  readonly featureDimensions: number | undefined;
  readonly threads: number | undefined;
}

/** The state that a model and its views share, and the order in which they may use it. */
export class ModelCore {
  skipped: readonly Skipped[] = [];
  /** Keeps changes and saves in the order made. */
  readonly changes = new Queue();
  readonly #gate = new Queue();
  readonly #running = new Set<Promise<unknown>>();
  #disposed = false;
  #unsettled: boolean;

  constructor(readonly parts: ModelParts) {
    this.#unsettled = parts.classifier.unsettled ?? false;
  }

  /** The calibration, unless changes have outdated it. It is never outdated inside `read`. */
  get calibration(): Calibration | undefined {
    return this.#unsettled ? undefined : this.parts.calibration;
  }

  /** Runs `task` beside other reads, but never during a write. The first after a change settles it. */
  async read<T>(run: Run, task: () => Promise<T>): Promise<T> {
    const { result } = await this.#gate.run(async () => {
      if (this.#unsettled) await this.#start(() => this.#settle(run));
      return { result: this.#start(task) };
    });
    return result;
  }

  /** Runs `task` alone. It calls `changed` once it has changed the classifier. */
  write<T>(task: () => Promise<T>): Promise<T> {
    return this.#gate.run(async () => {
      await Promise.allSettled(this.#running);
      return this.#start(task);
    });
  }

  /** Notes the classes and images that the classifier now has. */
  changed(labels: readonly string[], images: TrainingImages): void {
    this.parts.labels = labels;
    this.parts.images = images;
    this.#unsettled = true;
  }

  async #settle(run: Run): Promise<void> {
    const { classifier, labels, images, calibration } = this.parts;
    run.progress('applying the changes', 0, 1);
    await classifier.settle?.(run);
    if (calibration) {
      // A shard cannot calibrate again. Its only change is to lose a class, so the old one errs low.
      this.parts.calibration = classifier.isPart
        ? { ...calibration, untested: [], weights: undefined }
        : await calibrateOnHeldOut({ classifier, labels, images: images.all }, run);
    }
    this.#unsettled = false;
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
