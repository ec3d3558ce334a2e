import { NbnnError } from '../core/errors';
import { checkInteger, checkOneOf, checkOptions, checkPath } from '../core/validate';
import type { DecodeOptions } from '../images/decode';
import { type Example, imageName, type ImageSource } from '../images/types';
import { collect } from '../core/collect';
import { batchesOf } from './batches';
import { weighted } from './calibration';
import { labelConflicts } from './conflicts';
import { decodingFor } from './methods';
import type { ModelCore } from './model-core';
import { readModel, type LoadModelOptions, writeModel } from './model-file';
import type { ClassStatistics, Neighbours } from './nbnn/vote';
import { noDescriptors, type Picture, readPicture } from './picture';
import { type Prediction, rank, unusable } from './prediction';
import { CALL_OPTION_NAMES, type CallOptions, Run } from './run';
import { checkSettings, QUERY_SETTING_NAMES, type Settings } from './settings';
import { argmax } from './statistics';
import { type LabelledImage, remembered, TrainingImages } from './training-images';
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

/** A training image, and how unlike a query it is. Distances compare within one model. */
export interface SimilarImage extends LabelledImage {
  distance: number;
}

/** Which parts of an image voted for a class or, in a model of one class, are unusual. */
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

type Ability =
  'add' | 'remove' | 'removeClass' | 'similar' | 'explain' | 'neighbours' | 'classStatistics';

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

  /** The training images. A model that release 0.1.0 trained does not know them, and has none. */
  get images(): LabelledImage[] {
    const { images, calibration } = this.#core.parts;
    return calibration ? images.all.map((_, image) => images.at(image)) : [];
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
    const { parts } = this.#core;
    yield* this.#process(images, run, unusable, async (pictures) => {
      const assessments = await parts.classifier.score(pictures, this.settings, run);
      return assessments.map((assessment, i) => {
        const known = this.#holds(pictures[i]) && { inTraining: true as const };
        return assessment && { ...rank(assessment, parts.labels, parts.calibration), ...known };
      });
    });
  }

  /** The `k` training images that are most like an image, the nearest first. */
  async similar(
    image: ImageSource,
    k: number = 10,
    options: CallOptions = {},
  ): Promise<SimilarImage[]> {
    const classifier = this.#able('similar');
    this.#requireImages('similar');
    checkInteger('k', k, 1);
    const run = this.#run(options);
    const picture = await this.#picture(image, run);
    return this.#core.read(run, async () => {
      const { images } = this.#core.parts;
      const most = Math.min(k, images.all.length);
      const found = await classifier.similar(picture, most, this.settings, run);
      if (!found) throw noDescriptors(imageName(image));
      return found.map((near) => ({ ...images.at(near.image), distance: near.distance }));
    });
  }

  /** How each descriptor of an image voted for a class (default: the predicted one). With one class, how unusual each is. */
  async explain(
    image: ImageSource,
    label?: string,
    options: CallOptions = {},
  ): Promise<Explanation> {
    const classifier = this.#able('explain');
    const run = this.#run(options);
    const picture = await this.#picture(image, run);
    return this.#core.read(run, async () => {
      const asked =
        label === undefined ? await this.#weightedWinner(picture, run) : this.#classOf(label);
      const found = await classifier.explain(picture, asked, this.settings, run);
      if (!found) throw noDescriptors(imageName(image));
      const { classNumber, ...votes } = found;
      return { label: this.#core.parts.labels[classNumber], ...votes };
    });
  }

  /** The first half of Local NBNN: the search. `decide` is the second, with {@link classStatistics}. */
  async neighbours(
    images: AnyIterable<ImageSource>,
    options: CallOptions = {},
  ): Promise<ImageNeighbours[]> {
    const classifier = this.#able('neighbours');
    const run = this.#run(options);
    const search = async (pictures: Picture[]): Promise<(ImageNeighbours | undefined)[]> =>
      (await classifier.neighbours(pictures, this.settings, run)).map(
        (neighbours, i) => neighbours && { neighbours, inTraining: this.#holds(pictures[i]) },
      );
    return collect(this.#process(images, run, (error) => ({ error }), search));
  }

  /** All that the vote of Local NBNN needs besides the neighbours, as plain data. */
  classStatistics(): ClassStatistics {
    const { calibration } = this.#core;
    return { labels: this.labels, ...this.#able('classStatistics').classStatistics(), calibration };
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
        const labels = await classifier.add(set, run);
        const added = set.used.map(remembered);
        const conflicts = labelConflicts(added, core.parts.images.all);
        if (added.length > 0)
          core.changed(labels, new TrainingImages([...core.parts.images.all, ...added]));
        const lost = [...skipped, ...set.skipped].sort((a, b) => a.index - b.index);
        core.skipped = [...core.skipped, ...lost];
        conflicts.forEach((message) => run.warn(message));
      });
    }, run.signal);
  }

  /**
   * Forgets training images, given by their names in {@link images} or by their content, and resolves
   * to how many. A class goes with its last image. If the model lacks one of them, it forgets none.
   */
  async remove(images: AnyIterable<ImageSource>, options: CallOptions = {}): Promise<number> {
    const classifier = this.#able('remove', 'removeClass');
    this.#requireImages('remove');
    checkIterable('images', images);
    const run = this.#run(options);
    const core = this.#core;
    return core.changes.run(async () => {
      const found = await collect(run.map(images, (image) => this.#numbersOf(image, run)));
      const gone = new Set(found.flat().sort((a, b) => a - b));
      const kept = core.parts.images.all.filter((_, image) => !gone.has(image));
      if (kept.length === 0) {
        throw new NbnnError('INVALID_ARGUMENT', 'Cannot remove every image: a model needs one');
      }
      if (gone.size === 0) return 0;
      await core.write(async () => {
        const { labels } = core.parts;
        const left = new Set(kept.map(({ label }) => label));
        await classifier.remove([...gone]);
        for (let number = labels.length - 1; number >= 0; number--) {
          if (!left.has(labels[number])) await classifier.removeClass(number);
        }
        core.changed(
          labels.filter((label) => left.has(label)),
          new TrainingImages(kept),
        );
      });
      return gone.size;
    }, run.signal);
  }

  /** Forgets a class and its images. */
  async removeClass(label: string): Promise<void> {
    const classifier = this.#able('removeClass');
    const core = this.#core;
    const remove = async (): Promise<void> => {
      const { labels, images } = core.parts;
      const classNumber = this.#classOf(label);
      if (labels.length === 1) {
        throw new NbnnError('INVALID_ARGUMENT', `Cannot remove "${label}": it is the only class`);
      }
      await classifier.removeClass(classNumber);
      const kept = images.all.filter((image) => image.label !== labels[classNumber]);
      core.changed(labels.toSpliced(classNumber, 1), new TrainingImages(kept));
    };
    await core.changes.run(() => core.write(remove));
  }

  /** Writes one file with all that prediction needs. A crash leaves the old file or the new one. */
  async save(path: string, options: CallOptions = {}): Promise<void> {
    checkPath('path', path);
    const run = this.#run(options);
    const core = this.#core;
    await core.changes.run(
      () => core.read(run, () => writeModel(path, core, this.settings, run.signal)),
      run.signal,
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

  #able<Name extends Ability>(...abilities: Name[]): Pick<Required<Classifier>, Name> {
    this.#core.checkOpen();
    const { classifier } = this.#core.parts;
    const ability = abilities.find((name) => !classifier[name]);
    if (!ability) return classifier as Required<Classifier>;
    throw new NbnnError(
      'UNSUPPORTED',
      `A ${this.method} model has no ${ability}(); local-nbnn has`,
    );
  }

  #requireImages(ability: Ability): void {
    if (this.#core.parts.calibration) return;
    throw new NbnnError(
      'UNSUPPORTED',
      `This model is from release 0.1.0, which did not record its images. Train it again to use ${ability}()`,
    );
  }

  /** The predicted class, where weights may make it another than the classifier's own best. */
  async #weightedWinner(picture: Picture, run: Run): Promise<number | undefined> {
    const { classifier, calibration } = this.#core.parts;
    if (!calibration?.weights) return undefined;
    const [assessment] = await classifier.score([picture], this.settings, run);
    return assessment && argmax(weighted(assessment, calibration).scores);
  }

  #holds(picture: Picture): boolean {
    return this.#core.parts.images.showing(picture).length > 0;
  }

  async #picture(image: ImageSource, run: Run): Promise<Picture> {
    const picture = await readPicture(image, this.#decoding, run.cache);
    if (picture instanceof NbnnError) throw picture;
    return picture;
  }

  /** The training images of that name or, if there is none, of that content. */
  async #numbersOf(image: ImageSource, run: Run): Promise<number[]> {
    const { images } = this.#core.parts;
    const named = typeof image === 'string' ? images.named(image) : [];
    if (named.length > 0) return named;
    const picture = await readPicture(image, this.#decoding, run.cache);
    const same = picture instanceof NbnnError ? [] : images.showing(picture);
    if (same.length > 0) return same;
    throw new NbnnError(
      'INVALID_ARGUMENT',
      `The model does not hold the image ${imageName(image)}. Give a copy of a training image, or ` +
        `its name as the model lists it, such as ${images.all[0].name}`,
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
      picture: await readPicture(image, this.#decoding, run.cache),
    });
    const answer = async (batch: Decoded[]): Promise<Result[]> => {
      const pictures = batch.flatMap(({ picture }) =>
        picture instanceof NbnnError ? [] : picture,
      );
      const results = pictures.length > 0 ? await this.#core.read(run, () => work(pictures)) : [];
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
