import type { VectorIndex } from '../../search';
import { collect } from '../batches';
import type { Picture } from '../picture';
import type { Run } from '../run';
import { checkSettings, type Settings } from '../settings';
import { argmax, groupBy, mean } from '../statistics';
import type { TrainingSet } from '../training-set';
import type { Classifier, ClassVotes, Learned, Method } from '../types';
import {
  CANDIDATES,
  decoding,
  NBNN_SETTING_NAMES,
  type NbnnSettings,
  requireAll,
} from './defaults';
import { type Embedding, loadEmbedding, type Points } from './embedding';
import { capacityFor, embedQueries, embedTraining, keepUsed, picturesPerBatch } from './images';
import { createIndex, joinPoints, loadIndex, searchPoints, Staging } from './points-index';
import { tune } from './tune';

/** The distance to a class's nearest descriptor falls with about this power of their number. */
const SIZE_ALLOWANCE = 0.09;
/** Coarser than that of Local NBNN, since each descriptor is searched for in every class. */
const QUERY_STEP = 14;

/** One index for each class. */
class PerClassNbnn implements Classifier {
  constructor(
    readonly settings: NbnnSettings,
    readonly embedding: Embedding,
    private indexes: VectorIndex[],
  ) {}

  get batchSize(): number {
    return picturesPerBatch(this.settings);
  }

  /** An image's score for a class is minus the mean distance from its descriptors to that class. */
  async score(
    pictures: Picture[],
    settings: Settings,
    run: Run,
  ): Promise<(Float64Array | undefined)[]> {
    const inUse = { ...this.settings, ...settings };
    const images = await embedQueries(pictures, this.embedding, inUse, run);
    const scores = images.map(() => new Float64Array(this.indexes.length));
    let classNumber = 0;
    for await (const distances of this.#distancesToClasses(images, inUse, run)) {
      let first = 0;
      images.forEach(({ count }, i) => {
        scores[i][classNumber] = -mean(distances.subarray(first, (first += count)));
      });
      classNumber++;
    }
    return scores.map((ofImage, i) => (images[i].count > 0 ? ofImage : undefined));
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
    const rows = await collect(this.#distancesToClasses([points], inUse, run));
    const classNumber = asked ?? argmax(rows.map((distances) => -mean(distances)));
    const votes = Float32Array.from(rows[classNumber], (distance, i) =>
      Math.max(0, mean(rows.map((distances) => distances[i])) - distance),
    );
    return { classNumber, positions: points.positions, votes };
  }

  /** For each class in turn, the distance from every point to its nearest member. */
  async *#distancesToClasses(
    images: Points[],
    settings: NbnnSettings,
    run: Run,
  ): AsyncGenerator<Float64Array> {
    const queries = joinPoints(images);
    const typical = mean(this.indexes.map(({ size }) => size));
    for (const index of this.indexes) {
      const scale = (index.size / typical) ** SIZE_ALLOWANCE / this.embedding.unit;
      const { distances } = await searchPoints(index, queries, 1, settings, run);
      yield distances.map((distance) => distance * scale);
    }
  }

  async add(set: TrainingSet, run: Run): Promise<string[]> {
    const { embedding, settings, indexes: known } = this;
    const indexes = set.labels.map(
      (_, number) => known[number] ?? createIndex(embedding, settings, run),
    );
    const members = groupBy(set.classes, (number) => number);
    const stagings: Staging[] = [];
    try {
      indexes.forEach((index, number) =>
        stagings.push(
          new Staging(index, capacityFor(members.get(number)?.length ?? 0, settings, run)),
        ),
      );
      for await (const { index, value } of embedTraining(set, embedding, settings, run)) {
        stagings[set.classes[index]].push(value);
      }
      // New classes can be thrown away, so they come first. The known ones are not cancelled midway.
      for (let number = known.length; number < indexes.length; number++) {
        run.progress('building the indexes', number - known.length, indexes.length - known.length);
        await stagings[number].commit(run.signal);
      }
      for (const staging of stagings.slice(0, known.length)) await staging.commit();
      const kept = keepUsed(set, known.length);
      this.indexes = kept.map((number) => indexes[number]);
      return kept.map((number) => set.labels[number]);
    } finally {
      for (const staging of stagings) staging.dispose();
      for (const index of indexes) if (!this.indexes.includes(index)) index.dispose();
    }
  }

  async removeClass(classNumber: number): Promise<void> {
    this.indexes.splice(classNumber, 1)[0].dispose();
  }

  save(): Learned {
    return { arrays: this.embedding.arrays, indexes: Object.fromEntries(this.indexes.entries()) };
  }

  dispose(): void {
    for (const index of this.indexes) index.dispose();
  }
}

/** NBNN (Boiman, Shechtman and Irani): the class nearest to all of an image's descriptors wins. */
export const perClassNbnn: Method = {
  name: 'nbnn',
  description: "sums each descriptor's distance to every class; its time grows with the classes",
  settings: NBNN_SETTING_NAMES,
  takesFeatures: true,
  decoding,

  async train(set, given, run) {
    const { settings, embedding } = await tune(
      set,
      { queryStep: given.step ?? QUERY_STEP, ...given, k: CANDIDATES.k[0] },
      run,
    );
    const classifier = new PerClassNbnn(
      checkSettings(settings, ['seed', ...NBNN_SETTING_NAMES]) as NbnnSettings,
      embedding,
      [],
    );
    await classifier.add(set, run);
    return classifier;
  },

  load(stored) {
    const settings = requireAll(stored.settings);
    const embedding = loadEmbedding(stored, settings);
    const indexes = Array.from({ length: stored.classCount }, (_, number) =>
      loadIndex(stored, `${number}`, embedding),
    );
    if (indexes.some(({ size }) => size === 0)) throw stored.damaged('a class has no descriptors');
    return new PerClassNbnn(settings, embedding, indexes);
  },
};
