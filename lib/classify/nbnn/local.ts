import { createHash } from 'node:crypto';
import { NbnnError } from '../../core/errors';
import { checkInteger, invalid } from '../../core/validate';
import type { VectorIndex } from '../../search';
import type { Picture } from '../picture';
import type { Run } from '../run';
import type { Settings } from '../settings';
import { argmax, sum } from '../statistics';
import type { TrainingSet } from '../training-set';
import type { Classifier, ClassVotes, Learned, Method, StoredModel } from '../types';
import { decoding, NBNN_SETTING_NAMES, type LocalSettings, requireAll } from './defaults';
import { type Embedding, loadEmbedding } from './embedding';
import { capacityFor, embedQueries, embedTraining, keepUsed, picturesPerBatch } from './images';
import { Owners, type Span } from './owners';
import { createIndex, loadIndex, Staging } from './points-index';
import { findNeighbours } from './search';
import { checkShard } from './shards';
import { tune } from './tune';
import { type Ballot, castVotes, localScores, type Neighbours } from './vote';

/** One index over the descriptors of all classes. */
class LocalNbnn implements Classifier {
  #owners: Owners;
  #classSizes: number[];

  constructor(
    readonly settings: LocalSettings,
    readonly embedding: Embedding,
    readonly index: VectorIndex,
    owners: Owners,
    classCount: number,
    readonly shard: Ballot['shard'],
  ) {
    this.#owners = owners;
    this.#classSizes = owners.classSizes(classCount);
  }

  get batchSize(): number {
    return picturesPerBatch(this.settings);
  }

  async neighbours(
    pictures: Picture[],
    settings: Settings,
    run: Run,
  ): Promise<(Neighbours | undefined)[]> {
    const inUse = { ...this.settings, ...settings };
    const images = await embedQueries(pictures, this.embedding, inUse, run);
    const found = await findNeighbours(
      this.index,
      this.#owners,
      this.embedding,
      images,
      inUse,
      run,
    );
    return found.map((neighbours, i) => (images[i].count > 0 ? neighbours : undefined));
  }

  async score(
    pictures: Picture[],
    settings: Settings,
    run: Run,
  ): Promise<(Float64Array | undefined)[]> {
    this.#requireWhole('classify');
    const found = await this.neighbours(pictures, settings, run);
    return found.map((neighbours) => neighbours && localScores(neighbours, this.#classSizes));
  }

  async explain(
    picture: Picture,
    asked: number | undefined,
    settings: Settings,
    run: Run,
  ): Promise<ClassVotes | undefined> {
    this.#requireWhole('explain');
    const inUse = { ...this.settings, ...settings };
    const [points] = await embedQueries([picture], this.embedding, inUse, run);
    if (points.count === 0) return undefined;
    const [neighbours] = await findNeighbours(
      this.index,
      this.#owners,
      this.embedding,
      [points],
      inUse,
      run,
    );
    const classNumber = asked ?? argmax(localScores(neighbours, this.#classSizes));
    const votes = new Float32Array(points.count);
    castVotes(neighbours, inUse.k, this.#classSizes.length, (voted, gain, descriptor) => {
      if (voted === classNumber) votes[descriptor] = gain;
    });
    return { classNumber, positions: points.positions, votes };
  }

  ballot(): Omit<Ballot, 'labels'> {
    return { classSizes: [...this.#classSizes], shard: this.shard };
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
    const { embedding, settings } = this;
    const staging = new Staging(this.index, capacityFor(subset?.length ?? set.size, settings, run));
    const spans: Span[] = [];
    try {
      for await (const { index, value } of embedTraining(set, embedding, settings, run, subset)) {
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
    this.#setOwners(new Owners([...this.#owners.spans, ...added]), kept.length);
    return kept.map((number) => set.labels[number]);
  }

  async removeClass(classNumber: number): Promise<void> {
    await this.index.remove(this.#owners.rowsOf(classNumber));
    this.#setOwners(this.#owners.without(classNumber), this.#classSizes.length - 1);
  }

  save(): Learned {
    return {
      state: { shard: this.shard },
      arrays: { ...this.embedding.arrays, ...this.#owners.save() },
      indexes: { descriptors: this.index },
    };
  }

  dispose(): void {
    this.index.dispose();
  }

  #setOwners(owners: Owners, classCount: number): void {
    this.#owners = owners;
    this.#classSizes = owners.classSizes(classCount);
  }

  #requireWhole(action: string): void {
    if (!this.shard || this.shard.count === 1) return;
    throw new NbnnError(
      'UNSUPPORTED',
      `Cannot ${action} part ${this.shard.index + 1} of ${this.shard.count} alone: a sharded model is used through nbnn/cluster`,
    );
  }
}

function loadShard({ state }: StoredModel): Ballot['shard'] {
  const shard = (state as Pick<Ballot, 'shard'> | null)?.shard;
  if (shard === undefined) return undefined;
  if (typeof shard?.digest !== 'string') throw invalid('shard', 'a digest', shard);
  return { ...checkShard(shard), digest: shard.digest };
}

/** Local NBNN (McCann and Lowe): each descriptor votes for the classes among its nearest neighbours. */
export const localNbnn: Method = {
  name: 'local-nbnn',
  description: 'each descriptor votes for the classes of its nearest training descriptors',
  settings: [...NBNN_SETTING_NAMES, 'k'],
  takesFeatures: true,
  shardable: true,
  decoding,

  async train(set, given, run, shard) {
    const { settings, embedding } = await tune(set, given, run);
    const digest = createHash('sha1')
      .update(JSON.stringify([set.key, set.labels, settings]))
      .digest('hex');
    const index = createIndex(embedding, settings, run);
    const classifier = new LocalNbnn(
      settings,
      embedding,
      index,
      new Owners(),
      0,
      shard && { ...shard, digest },
    );
    const subset =
      shard && [...set.classes.keys()].filter((image) => image % shard.count === shard.index);
    try {
      await classifier.store(set, run, set.labels.length, subset);
      return classifier;
    } catch (error) {
      index.dispose();
      throw error;
    }
  },

  load(stored) {
    const settings = { ...requireAll(stored.settings), k: checkInteger('k', stored.settings.k, 1) };
    const embedding = loadEmbedding(stored, settings);
    const index = loadIndex(stored, 'descriptors', embedding);
    const owners = Owners.load(stored);
    if (sum(owners.classSizes(stored.classCount)) !== index.size) {
      throw stored.damaged('its index and its classes differ in size');
    }
    return new LocalNbnn(settings, embedding, index, owners, stored.classCount, loadShard(stored));
  },
};
