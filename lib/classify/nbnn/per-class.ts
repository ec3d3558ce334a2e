import { collect } from '../../core/collect';
import type { Assessment } from '../calibration';
import { joinDescriptors } from '../describer';
import type { Picture } from '../picture';
import type { Run } from '../run';
import { checkSettings, type Settings } from '../settings';
import { argmax, groupBy, mean } from '../statistics';
import type { TrainingSet } from '../training-set';
import type { Classifier, ClassVotes, Fold, Learned, Method, NearImage } from '../types';
import {
  CANDIDATES,
  decoding,
  NBNN_SETTING_NAMES,
  type NbnnSettings,
  requireAll,
} from './defaults';
import { type Embedding, loadEmbedding, type Points } from './embedding';
import {
  capacityFor,
  chunksOf,
  embedQueries,
  embedTraining,
  keepUsed,
  onTrainingGrid,
  picturesPerBatch,
  queryShare,
} from './images';
import { Owners, type Span } from './owners';
import { PointStore } from './point-store';
import { searchPoints, type Staging } from './points-index';
import { tune } from './tune';
import { oddestOf, unusualMap } from './unusual';

/** The distance to a class's nearest descriptor falls with about this power of their number. */
const SIZE_ALLOWANCE = 0.09;
/** Fewer than Local NBNN holds out, since each descriptor is searched for in every class. */
const MOST_HELD_OUT = 200;

/** One index for each class. */
class PerClassNbnn implements Classifier {
  readonly mostHeldOut = MOST_HELD_OUT;

  constructor(
    readonly settings: NbnnSettings,
    readonly embedding: Embedding,
    private stores: PointStore[],
    /** The class of each image. A store numbers its own images in this order. */
    private classes: number[],
  ) {}

  get batchSize(): number {
    return picturesPerBatch(this.settings);
  }

  get unsettled(): boolean {
    return this.stores.some(({ unsettled }) => unsettled);
  }

  async score(
    pictures: Picture[],
    settings: Settings,
    run: Run,
  ): Promise<(Assessment | undefined)[]> {
    const inUse = { ...this.settings, ...settings };
    const images = await embedQueries(pictures, this.embedding, inUse, run);
    const assessments = await this.#assess(images, inUse, run);
    return assessments.map((assessment, i) => (images[i].count > 0 ? assessment : undefined));
  }

  async *holdOut(folds: readonly Fold[], run: Run): AsyncGenerator<Assessment[]> {
    const { settings, stores, classes } = this;
    const places = this.#places();
    const sampleOf = (image: number): Points =>
      stores[classes[image]].sampleOf(places[image], queryShare(settings, run));
    for (const fold of folds) {
      const hidden = this.#byClass(fold);
      const assessments: Assessment[] = [];
      for (const batch of chunksOf(fold, this.batchSize)) {
        assessments.push(...(await this.#assess(batch.map(sampleOf), settings, run, hidden)));
      }
      yield assessments;
    }
  }

  /** An image's score for a class is minus the mean distance from its descriptors to that class. */
  async #assess(
    images: Points[],
    settings: NbnnSettings,
    run: Run,
    hidden?: number[][],
  ): Promise<Assessment[]> {
    const { length } = this.stores;
    const found = images.map(() => ({ scores: new Float64Array(length), unusualness: Infinity }));
    let classNumber = 0;
    for await (const distances of this.#distancesToClasses(images, settings, run, hidden)) {
      let first = 0;
      images.forEach(({ count }, i) => {
        const own = distances.subarray(first, (first += count));
        found[i].scores[classNumber] = -mean(own);
        found[i].unusualness = Math.min(
          found[i].unusualness,
          length > 1 ? mean(own) : oddestOf(own),
        );
      });
      classNumber++;
    }
    return found;
  }

  async similar(
    picture: Picture,
    k: number,
    settings: Settings,
    run: Run,
  ): Promise<NearImage[] | undefined> {
    const inUse = onTrainingGrid({ ...this.settings, ...settings });
    const [query] = await embedQueries([picture], this.embedding, inUse, run);
    if (query.count === 0) return undefined;
    const found: NearImage[] = [];
    for (const [classNumber, members] of groupBy(
      this.classes.keys(),
      (image) => this.classes[image],
    )) {
      const nearest = await this.stores[classNumber].similar(query, k, inUse, run);
      found.push(...nearest.map(({ image, distance }) => ({ image: members[image], distance })));
    }
    return found.sort((a, b) => a.distance - b.distance).slice(0, k);
  }

  /** A descriptor's vote is how much nearer the class is than the mean class. */
  async explain(
    picture: Picture,
    asked: number | undefined,
    settings: Settings,
    run: Run,
  ): Promise<ClassVotes | undefined> {
    const inUse = { ...this.settings, ...settings };
    const [points] = await embedQueries([picture], this.embedding, inUse, run);
    if (points.count === 0) return undefined;
    const { positions } = points;
    const rows = await collect(this.#distancesToClasses([points], inUse, run));
    if (rows.length === 1) return { classNumber: 0, positions, votes: unusualMap(rows[0]) };
    const classNumber = asked ?? argmax(rows.map((distances) => -mean(distances)));
    const votes = Float32Array.from(rows[classNumber], (distance, i) =>
      Math.max(0, mean(rows.map((distances) => distances[i])) - distance),
    );
    return { classNumber, positions, votes };
  }

  /** For each class in turn, the distance from every point to its nearest member that is not hidden. */
  async *#distancesToClasses(
    images: Points[],
    settings: NbnnSettings,
    run: Run,
    hidden: number[][] = this.stores.map(() => []),
  ): AsyncGenerator<Float64Array> {
    const queries = joinDescriptors(images).descriptors;
    const sizes = this.stores.map(
      ({ owners }, c) => (hidden[c].length > 0 ? owners.without(hidden[c]) : owners).rowCount,
    );
    const typical = mean(sizes);
    for (const [c, store] of this.stores.entries()) {
      const scale = (sizes[c] / typical) ** SIZE_ALLOWANCE / this.embedding.unit;
      const { distances, offsets } = await searchPoints(
        store.index,
        queries,
        1,
        settings,
        run,
        store.hiding(hidden[c]),
      );
      yield sizes[c] > 0
        ? distances.map((distance) => distance * scale)
        : new Float64Array(offsets.length - 1).fill(Infinity);
    }
  }

  async add(set: TrainingSet, run: Run): Promise<string[]> {
    const { embedding, settings, stores: known } = this;
    const stores = set.labels.map(
      (_, number) => known[number] ?? PointStore.empty(embedding, settings, run),
    );
    const members = groupBy(set.classes, (number) => number);
    const stagings: Staging[] = [];
    const spans = stores.map((): Span[] => []);
    const classes: number[] = [];
    try {
      stores.forEach((store, number) =>
        stagings.push(store.stage(capacityFor(members.get(number)?.length ?? 0, settings, run))),
      );
      for await (const { index, value } of embedTraining(set, embedding, settings, run)) {
        const number = set.classes[index];
        stagings[number].push(value);
        spans[number].push({ count: value.count, classNumber: 0 });
        classes.push(number);
      }
      // New classes can be thrown away, so they come first. The known ones are not cancelled midway.
      for (let number = known.length; number < stores.length; number++) {
        run.progress('building the indexes', number - known.length, stores.length - known.length);
        await stagings[number].commit(run.signal);
      }
      for (const staging of stagings.slice(0, known.length)) await staging.commit();
      stores.forEach((store, number) => store.record(spans[number]));
      const kept = keepUsed(set, known.length);
      this.stores = kept.map((number) => stores[number]);
      this.classes = [...this.classes, ...classes.map((number) => kept.indexOf(number))];
      return kept.map((number) => set.labels[number]);
    } finally {
      for (const staging of stagings) staging.dispose();
      for (const store of stores) if (!this.stores.includes(store)) store.index.dispose();
    }
  }

  async remove(images: readonly number[]): Promise<void> {
    for (const [c, own] of this.#byClass(images).entries()) await this.stores[c].remove(own);
    const gone = new Set(images);
    this.classes = this.classes.filter((_, image) => !gone.has(image));
  }

  async removeClass(classNumber: number): Promise<void> {
    this.stores.splice(classNumber, 1)[0].index.dispose();
    this.classes = this.classes
      .filter((c) => c !== classNumber)
      .map((c) => (c > classNumber ? c - 1 : c));
  }

  async settle(run: Run): Promise<void> {
    for (const store of this.stores) await store.settle(run);
  }

  /** Each image's number within its class. */
  #places(): number[] {
    const counts = this.stores.map(() => 0);
    return this.classes.map((c) => counts[c]++);
  }

  /** For each class, its own numbers for some images. */
  #byClass(images: readonly number[]): number[][] {
    const places = this.#places();
    const byClass = this.stores.map((): number[] => []);
    for (const image of images) byClass[this.classes[image]].push(places[image]);
    return byClass;
  }

  save(): Learned {
    return {
      arrays: Object.assign(
        {},
        this.embedding.arrays,
        ...this.stores.map(({ owners }, c) => owners.save(`${c}/`)),
      ),
      indexes: Object.fromEntries(this.stores.map(({ index }, c) => [c, index])),
    };
  }

  dispose(): void {
    for (const { index } of this.stores) index.dispose();
  }
}

/** NBNN (Boiman, Shechtman and Irani): the class nearest to all of an image's descriptors wins. */
export const perClassNbnn: Method = {
  name: 'nbnn',
  description: "sums each descriptor's distance to every class; its time grows with the classes",
  settings: NBNN_SETTING_NAMES,
  takesFeatures: true,
  takesOneClass: true,
  decoding,

  async train(set, given, run) {
    const { settings, embedding } = await tune(set, { ...given, k: CANDIDATES.k[0] }, run);
    const classifier = new PerClassNbnn(
      checkSettings(settings, ['seed', ...NBNN_SETTING_NAMES]) as NbnnSettings,
      embedding,
      [],
      [],
    );
    await classifier.add(set, run);
    return classifier;
  },

  load(stored) {
    const settings = requireAll(stored.settings);
    const embedding = loadEmbedding(stored, settings);
    const { imageClasses } = stored;
    const members = groupBy(imageClasses ?? [], (c) => c);
    const stores = Array.from({ length: stored.classCount }, (_, c) => {
      const owners = imageClasses && Owners.load(stored, `${c}/`);
      const store = PointStore.load(stored, `${c}`, embedding, owners);
      if (store.index.size === 0) throw stored.damaged('a class has no descriptors');
      if (owners && owners.images.length !== members.get(c)?.length) {
        throw stored.damaged('its descriptors are not those of its images');
      }
      return store;
    });
    return new PerClassNbnn(settings, embedding, stores, [...(imageClasses ?? [])]);
  },
};
