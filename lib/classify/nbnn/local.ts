import { createHash } from 'node:crypto';
import { NbnnError } from '../../core/errors';
import { checkInteger, invalid } from '../../core/validate';
import type { Assessment } from '../calibration';
import type { Picture } from '../picture';
import type { Run } from '../run';
import type { Settings } from '../settings';
import { argmax } from '../statistics';
import type { TrainingSet } from '../training-set';
import type {
  Classifier,
  ClassVotes,
  Fold,
  Learned,
  Method,
  NearImage,
  StoredModel,
} from '../types';
import { decoding, NBNN_SETTING_NAMES, type LocalSettings, requireAll } from './defaults';
import { loadEmbedding, type Points } from './embedding';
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
import { findNeighbours } from './search';
import { checkShard } from './shards';
import { tune } from './tune';
import { unusualMap } from './unusual';
import {
  assess,
  castVotes,
  type ClassStatistics,
  localScores,
  nearestOf,
  type Neighbours,
} from './vote';

/** How many images calibration holds out. Each costs about a prediction, and each class's weight needs some. */
const HELD_OUT = { least: 400, perClass: 8, most: 1000 };

/** One index over the descriptors of all classes. */
class LocalNbnn implements Classifier {
  #classSizes: number[];

  constructor(
    readonly settings: LocalSettings,
    readonly points: PointStore,
    classCount: number,
    readonly shard: ClassStatistics['shard'],
  ) {
    this.#classSizes = points.owners.classSizes(classCount);
  }

  get batchSize(): number {
    return picturesPerBatch(this.settings);
  }

  get mostHeldOut(): number {
    const { least, perClass, most } = HELD_OUT;
    return Math.max(least, Math.min(most, perClass * this.#classSizes.length));
  }

  get weighsClasses(): boolean {
    return this.settings.votes === 'weighted';
  }

  get isPart(): boolean {
    return (this.shard?.count ?? 1) > 1;
  }

  get unsettled(): boolean {
    return this.points.unsettled;
  }

  async neighbours(
    pictures: Picture[],
    settings: Settings,
    run: Run,
  ): Promise<(Neighbours | undefined)[]> {
    const inUse = { ...this.settings, ...settings };
    const images = await embedQueries(pictures, this.points.embedding, inUse, run);
    const found = await findNeighbours(this.points, images, inUse, run);
    return found.map((neighbours, i) => (images[i].count > 0 ? neighbours : undefined));
  }

  async score(
    pictures: Picture[],
    settings: Settings,
    run: Run,
  ): Promise<(Assessment | undefined)[]> {
    this.#requireWhole('classify');
    const found = await this.neighbours(pictures, settings, run);
    return found.map(
      (neighbours) => neighbours && assess(neighbours, this.#classSizes, this.settings.votes),
    );
  }

  holdOut(folds: readonly Fold[], run: Run): AsyncIterable<Assessment[]> {
    const { points, settings } = this;
    const test = async (fold: Fold): Promise<Assessment[]> => {
      const classSizes = points.owners.without(fold).classSizes(this.#classSizes.length);
      const assessments: Assessment[] = [];
      for (const batch of chunksOf(fold, 2 * this.batchSize)) {
        const images = batch.map((image) => points.sampleOf(image, queryShare(settings, run)));
        const found = await findNeighbours(points, images, settings, run, points.hiding(fold));
        assessments.push(
          ...found.map((neighbours) => assess(neighbours, classSizes, settings.votes)),
        );
      }
      return assessments;
    };
    // With two folds under way, one votes while the other is searched.
    return run.map(folds, test, Math.min(2, run.threads));
  }

  async similar(
    picture: Picture,
    k: number,
    settings: Settings,
    run: Run,
  ): Promise<NearImage[] | undefined> {
    this.#requireWhole('search');
    const inUse = onTrainingGrid({ ...this.settings, ...settings });
    const query = await this.#embed(picture, inUse, run);
    return query && this.points.similar(query, k, inUse, run);
  }

  async explain(
    picture: Picture,
    asked: number | undefined,
    settings: Settings,
    run: Run,
  ): Promise<ClassVotes | undefined> {
    this.#requireWhole('explain');
    const inUse = { ...this.settings, ...settings };
    const query = await this.#embed(picture, inUse, run);
    if (!query) return undefined;
    const { count, positions } = query;
    const [neighbours] = await findNeighbours(this.points, [query], inUse, run);
    if (this.#classSizes.length === 1) {
      return { classNumber: 0, positions, votes: unusualMap(nearestOf(neighbours)) };
    }
    const classNumber = asked ?? argmax(localScores(neighbours, this.#classSizes, inUse.votes));
    const votes = new Float32Array(count);
    castVotes(
      neighbours,
      inUse.votes,
      inUse.k,
      this.#classSizes.length,
      (voted, gain, descriptor) => {
        if (voted === classNumber) votes[descriptor] = gain;
      },
    );
    return { classNumber, positions, votes };
  }

  classStatistics(): Pick<ClassStatistics, 'classSizes' | 'votes' | 'shard'> {
    return { classSizes: [...this.#classSizes], votes: this.settings.votes, shard: this.shard };
  }

  async add(set: TrainingSet, run: Run): Promise<string[]> {
    this.#requireWhole('add to');
    return this.store(set, run, this.#classSizes.length);
  }

  /** Indexes images. The first `knownCount` classes are kept even if they get none. */
  async store(
    set: TrainingSet,
    run: Run,
    knownCount: number,
    subset?: number[],
  ): Promise<string[]> {
    const { points, settings } = this;
    const staging = points.stage(capacityFor(subset?.length ?? set.size, settings, run));
    const spans: Span[] = [];
    try {
      for await (const { index, value } of embedTraining(
        set,
        points.embedding,
        settings,
        run,
        subset,
      )) {
        staging.push(value);
        spans.push({ count: value.count, classNumber: set.classes[index] });
      }
      run.progress('building the index', 0, 1);
      await staging.commit(run.signal);
    } finally {
      staging.dispose();
    }
    const kept = keepUsed(set, knownCount);
    const numbers = new Map(kept.map((old, number) => [old, number]));
    const added = spans.map(({ count, classNumber }) => ({
      count,
      classNumber: numbers.get(classNumber) ?? 0,
    }));
    points.record(added);
    this.#classSizes = points.owners.classSizes(kept.length);
    return kept.map((number) => set.labels[number]);
  }

  async remove(images: readonly number[]): Promise<void> {
    this.#requireWhole('remove from');
    await this.points.remove(images);
    this.#classSizes = this.points.owners.classSizes(this.#classSizes.length);
  }

  async removeClass(classNumber: number): Promise<void> {
    const { points } = this;
    await points.remove(points.owners.imagesOf(classNumber));
    points.owners = points.owners.closingUp(classNumber);
    this.#classSizes = this.#classSizes.toSpliced(classNumber, 1);
  }

  settle(run: Run): Promise<void> {
    return this.points.settle(run);
  }

  save(): Learned {
    const { embedding, owners, index } = this.points;
    return {
      state: { shard: this.shard },
      arrays: { ...embedding.arrays, ...owners.save() },
      indexes: { descriptors: index },
    };
  }

  dispose(): void {
    this.points.index.dispose();
  }

  async #embed(picture: Picture, settings: LocalSettings, run: Run): Promise<Points | undefined> {
    const [query] = await embedQueries([picture], this.points.embedding, settings, run);
    return query.count > 0 ? query : undefined;
  }

  #requireWhole(action: string): void {
    if (!this.shard || this.shard.count === 1) return;
    throw new NbnnError(
      'UNSUPPORTED',
      `Cannot ${action} part ${this.shard.index + 1} of ${this.shard.count} alone: a sharded model is used through nbnn/cluster`,
    );
  }
}

function loadShard({ state }: StoredModel): ClassStatistics['shard'] {
  const shard = (state as Pick<ClassStatistics, 'shard'> | null)?.shard;
  if (shard === undefined) return undefined;
  if (typeof shard?.digest !== 'string') throw invalid('shard', 'a digest', shard);
  return { ...checkShard(shard), digest: shard.digest };
}

/** Local NBNN (McCann and Lowe): each descriptor votes for the classes among its nearest neighbours. */
export const localNbnn: Method = {
  name: 'local-nbnn',
  description: 'each descriptor votes for the classes of its nearest training descriptors',
  settings: [...NBNN_SETTING_NAMES, 'k', 'votes'],
  takesFeatures: true,
  shardable: true,
  takesOneClass: true,
  decoding,

  async train(set, given, run, shard) {
    const { settings, embedding } = await tune(set, given, run);
    const digest = createHash('sha1')
      .update(JSON.stringify([set.key, set.labels, settings]))
      .digest('hex');
    const points = PointStore.empty(embedding, settings, run);
    const classifier = new LocalNbnn(settings, points, 0, shard && { ...shard, digest });
    const subset =
      shard && [...set.classes.keys()].filter((image) => image % shard.count === shard.index);
    try {
      await classifier.store(set, run, set.labels.length, subset);
      return classifier;
    } catch (error) {
      classifier.dispose();
      throw error;
    }
  },

  load(stored) {
    const { k, votes = 'plain' } = stored.settings;
    const settings = { ...requireAll(stored.settings), k: checkInteger('k', k, 1), votes };
    const embedding = loadEmbedding(stored, settings);
    const points = PointStore.load(stored, 'descriptors', embedding, Owners.load(stored));
    const shard = loadShard(stored);
    const { images, spans } = points.owners;
    const classes = images.map((span) => spans[span].classNumber);
    if (
      stored.imageClasses &&
      (shard?.count ?? 1) === 1 &&
      `${classes}` !== `${stored.imageClasses}`
    ) {
      throw stored.damaged('its descriptors are not those of its images');
    }
    return new LocalNbnn(settings, points, stored.classCount, shard);
  },
};
