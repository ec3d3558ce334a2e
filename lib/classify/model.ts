import { NbnnError } from '../core/errors';
import { checkOneOf, checkOptions, checkPath } from '../core/validate';
import type { DecodeOptions } from '../images/decode';
import { type Example, imageName, type ImageSource } from '../images/types';
import { batchesOf, collect } from './batches';
import { labelConflicts } from './conflicts';
import { decodingFor } from './methods';
import type { ModelCore } from './model-core';
import { readModel, type LoadModelOptions, writeModel } from './model-file';
import type { Ballot, Neighbours } from './nbnn/vote';
import { noDescriptors, type Picture } from './picture';
import { type Prediction, rank, unusable } from './prediction';
import { CALL_OPTION_NAMES, type CallOptions, Run } from './run';
import { checkSettings, QUERY_SETTING_NAMES, type Settings } from './settings';
import {
  type AnyIterable,
  checkIterable,
  checkLabel,
  lengthOf,
  readExamples,
  type Skipped,
  TrainingSet,
} from './training-set';
import type { Classifier, Votes } from './types';

/** The settings that a trained model can change. */
export type QuerySettings = Pick<Settings, 'queryStep' | 'k' | 'checks' | 'knnK' | 'weighted'>;

/** Which parts of an image voted for a class. */
export interface Explanation extends Votes {
  label: string;
}

/** The neighbours of one image's descriptors, or why it has none. */
export type ImageNeighbours =
  { neighbours: Neighbours; inTraining: boolean } | { error: NbnnError };

interface Decoded {
  name: string;
  picture: Picture | NbnnError;
}

type Ability = 'add' | 'removeClass' | 'explain' | 'neighbours' | 'ballot';

/** A trained image classifier, from {@link train} or {@link loadModel}. */
export class Model {
  /** The settings in use, those that training chose included. */
  readonly settings: Readonly<Settings>;
  readonly #core: ModelCore;
  readonly #decoding: DecodeOptions;

  /** @internal */
  constructor(core: ModelCore, settings: Settings = core.parts.settings) {
    const { method, features } = core.parts;
    this.settings = Object.freeze(structuredClone(settings));
    this.#core = core;
    this.#decoding = decodingFor(method, settings, features !== undefined);
  }

  /** The name of the method. */
  get method(): string {
    return this.#core.parts.method.name;
  }

  /** The classes. */
  get labels(): string[] {
    return [...this.#core.parts.labels];
  }

  /** The images that `train` and `add` could not use, and why. Model files do not keep them. */
  get skipped(): Skipped[] {
    return [...this.#core.skipped];
  }

  /** Whether `explain` works: it does for the NBNN methods. */
  get canExplain(): boolean {
    return this.#core.parts.classifier.explain !== undefined;
  }

  /** The same model with other query-time settings. Nothing is copied: disposing one disposes both. */
  with(settings: QuerySettings): Model {
    checkOptions('the settings of a trained model', settings, QUERY_SETTING_NAMES);
    const changed = checkSettings(checkSettings(settings), this.#core.parts.method.settings);
    return new Model(this.#core, { ...this.settings, ...changed });
  }

  /** Classifies images. One that cannot be used gives `label: null` and an `error`. */
  async predict(
    images: AnyIterable<ImageSource>,
    options: CallOptions = {},
  ): Promise<Prediction[]> {
    return collect(this.predictStream(images, options));
  }

  /** Like `predict`, but yields each result in order as it is ready, and holds few images at a time. */
  async *predictStream(
    images: AnyIterable<ImageSource>,
    options: CallOptions = {},
  ): AsyncGenerator<Prediction> {
    const run = this.#run(options);
    const { parts, seen } = this.#core;
    yield* this.#process(images, run, unusable, async (pictures) => {
      const scores = await parts.classifier.score(pictures, this.settings, run);
      return scores.map((ofImage, i) => {
        const known = seen.has(pictures[i].fingerprint) && { inTraining: true as const };
        return ofImage && { ...rank(ofImage, parts.labels), ...known };
      });
    });
  }

  /** How each descriptor of an image voted for a class (default: the predicted one). */
  async explain(
    image: ImageSource,
    label?: string,
    options: CallOptions = {},
  ): Promise<Explanation> {
    const classifier = this.#able('explain');
    const run = this.#run(options);
    const picture = await run.picture(image, this.#decoding);
    if (picture instanceof NbnnError) throw picture;
    return this.#core.read(async () => {
      const asked = label === undefined ? undefined : this.#classOf(label);
      const found = await classifier.explain(picture, asked, this.settings, run);
      if (!found) throw noDescriptors(imageName(image));
      const { classNumber, ...votes } = found;
      return { label: this.#core.parts.labels[classNumber], ...votes };
    });
  }

  /** The first half of Local NBNN: the search. `decide` is the second, with {@link ballot}. */
  async neighbours(
    images: AnyIterable<ImageSource>,
    options: CallOptions = {},
  ): Promise<ImageNeighbours[]> {
    const classifier = this.#able('neighbours');
    const run = this.#run(options);
    const search = async (pictures: Picture[]): Promise<(ImageNeighbours | undefined)[]> =>
      (await classifier.neighbours(pictures, this.settings, run)).map(
        (neighbours, i) =>
          neighbours && { neighbours, inTraining: this.#core.seen.has(pictures[i].fingerprint) },
      );
    return collect(this.#process(images, run, (error) => ({ error }), search));
  }

  /** All that the vote of Local NBNN needs besides the neighbours, as plain data. */
  ballot(): Ballot {
    return { labels: this.labels, ...this.#able('ballot').ballot() };
  }

  /** Learns more images, of known or new classes, without retraining. All or nothing. */
  async add(examples: AnyIterable<Example>, options: CallOptions = {}): Promise<void> {
    const classifier = this.#able('add');
    const run = this.#run(options, true);
    const core = this.#core;
    await core.changes.run(async () => {
      const { entries, skipped } = await readExamples(examples, this.#decoding, run);
      const set = new TrainingSet(entries, run, core.parts.labels);
      await core.write(async () => {
        core.parts.labels = await classifier.add(set, run);
        const conflicts = labelConflicts(set.used, core.seen);
        core.record(set.used, [...skipped, ...set.skipped]);
        conflicts.forEach((message) => run.warn(message));
      });
    }, run.signal);
  }

  /** Forgets a class and its images. */
  async removeClass(label: string): Promise<void> {
    const classifier = this.#able('removeClass');
    const core = this.#core;
    const remove = async (): Promise<void> => {
      const { labels } = core.parts;
      const classNumber = this.#classOf(label);
      if (labels.length === 1) {
        throw new NbnnError('INVALID_ARGUMENT', `Cannot remove "${label}": it is the only class`);
      }
      await classifier.removeClass(classNumber);
      core.parts.labels = labels.toSpliced(classNumber, 1);
      for (const [fingerprint, itsLabel] of core.seen) {
        if (itsLabel === labels[classNumber]) core.seen.delete(fingerprint);
      }
    };
    await core.changes.run(() => core.write(remove));
  }

  /** Writes one file with all that prediction needs. A crash leaves the old file or the new one. */
  async save(path: string, options: Pick<CallOptions, 'signal'> = {}): Promise<void> {
    checkPath('path', path);
    const { signal } = this.#run(options);
    const core = this.#core;
    await core.changes.run(
      () => core.read(() => writeModel(path, core, this.settings, signal)),
      signal,
    );
  }

  /** Frees the native memory. Later calls throw. */
  dispose(): void {
    this.#core.dispose();
  }

  /** The same as `dispose`, for `using`. */
  [Symbol.dispose](): void {
    this.dispose();
  }

  #run(options: CallOptions, rereads: boolean = false): Run {
    this.#core.checkOpen();
    const { features, featureDimensions, threads } = this.#core.parts;
    checkOptions('options', options, CALL_OPTION_NAMES);
    return new Run({ ...options, features, featureDimensions, threads, rereads });
  }

  #able<Name extends Ability>(ability: Name): Pick<Required<Classifier>, Name> {
    this.#core.checkOpen();
    const { classifier } = this.#core.parts;
    if (classifier[ability]) return classifier as Required<Classifier>;
    throw new NbnnError(
      'UNSUPPORTED',
      `A ${this.method} model has no ${ability}(); local-nbnn has`,
    );
  }

  #classOf(label: string): number {
    const { labels } = this.#core.parts;
    return labels.indexOf(checkOneOf('label', checkLabel('label', label), labels));
  }

  /** Decodes ahead of `work`, which gets a batch at a time and gives `undefined` for a blank picture. */
  async *#process<Result>(
    images: AnyIterable<ImageSource>,
    run: Run,
    failed: (error: NbnnError) => Result,
    work: (pictures: Picture[]) => Promise<(Result | undefined)[]>,
  ): AsyncGenerator<Result> {
    const total = lengthOf(checkIterable('images', images));
    const decode = async (image: ImageSource): Promise<Decoded> => ({
      name: imageName(image),
      picture: await run.picture(image, this.#decoding),
    });
    const answer = async (batch: Decoded[]): Promise<Result[]> => {
      const pictures = batch.flatMap(({ picture }) =>
        picture instanceof NbnnError ? [] : picture,
      );
      const results = pictures.length > 0 ? await this.#core.read(() => work(pictures)) : [];
      let next = 0;
      return batch.map(({ name, picture }) =>
        picture instanceof NbnnError
          ? failed(picture)
          : (results[next++] ?? failed(noDescriptors(name))),
      );
    };
    const batches = batchesOf(run.map(images, decode), this.#core.parts.classifier.batchSize);
    let done = 0;
    run.progress('classifying', done, total);
    // With two batches under way, one is decoded or votes while the other is searched.
    for await (const results of run.map(batches, answer, Math.min(2, run.threads))) {
      yield* results;
      run.progress('classifying', (done += results.length), total);
    }
  }
}

/** Opens a file that `model.save` wrote. */
export async function loadModel(path: string, options: LoadModelOptions = {}): Promise<Model> {
  return new Model(await readModel(path, options));
}
