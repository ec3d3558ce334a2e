// Hold-out validation of settings: a small, coarse Local NBNN inside the training images.
import { Random } from '../../core/random';
import { collect } from '../../core/collect';
import { joinDescriptors } from '../describer';
import type { Picture } from '../picture';
import type { Run } from '../run';
import { type AnyDescriptors, gather } from '../sample-descriptors';
import { groupBy, sum } from '../statistics';
import type { TrainingSet } from '../training-set';
import type { LocalSettings } from './defaults';
import { type Embedding, fitEmbedding, type Points } from './embedding';
import { chunksOf, picturesPerBatch, siftOf } from './images';
import { PointStore } from './point-store';
import { findNeighbours } from './search';
import { localScores } from './vote';

// These keep all trials together cheaper than the training itself.
const IMAGE_SHARE = 0.5;
const MOST_IMAGES = 800;
/** So many take no time to speak of, and fewer choose badly. */
const LEAST_IMAGES = 64;
const STORED_COARSENESS = 2;
const HELD_OUT_COARSENESS = 3;
const CHECKS = 768;
const FITTED_DESCRIPTORS = 4000;

/** On the full grid many neighbours are overlapping patches, so a smaller k reaches as far here. */
const K_SHARE = 0.5;

/** With fewer held-out images than this, chance would choose. */
const LEAST_HELD_OUT = 8;
/** Fewer classes with this many images each say more than all classes with two. */
const ENOUGH_PER_CLASS = 12;

/** The numbers of the images that are stored, and of those that are classified. */
export interface Split {
  stored: number[];
  heldOut: number[];
}

interface Described {
  classNumber: number;
  descriptors: AnyDescriptors;
}

/** Draws as many stored as held-out images from some classes, unless there are too few. */
export function drawSplit({ classes, size }: TrainingSet, seed: number): Split | undefined {
  const random = new Random(seed, size);
  const groups = [...groupBy(classes.keys(), (image) => classes[image]).values()];
  const eligible = random.shuffled(groups.filter((members) => members.length >= 2));
  const budget = Math.min(MOST_IMAGES, size, Math.max(LEAST_IMAGES, IMAGE_SHARE * size));
  const perClass = Math.max(budget / eligible.length, Math.min(ENOUGH_PER_CLASS, budget / 4));
  const split: Split = { stored: [], heldOut: [] };
  for (const members of eligible) {
    if (2 * split.stored.length >= budget) break;
    const pairs = Math.floor(Math.min(members.length, perClass) / 2);
    const drawn = random.shuffled(members);
    split.stored.push(...drawn.slice(0, pairs));
    split.heldOut.push(...drawn.slice(pairs, 2 * pairs));
  }
  return eligible.length >= 2 && split.heldOut.length >= LEAST_HELD_OUT ? split : undefined;
}

/** About `share` of the descriptors, spread over the image. */
function thinned(from: AnyDescriptors, share: number, random: Random): AnyDescriptors {
  const rows = random.shuffled(Array(from.count).keys()).slice(0, Math.ceil(share * from.count));
  return gather([{ from, rows }]);
}

/** A split's descriptors, with their colour if `settings` have it. */
export class Validation {
  /** Without colour, and with it. */
  readonly #embeddings: Promise<Embedding>[] = [];

  private constructor(
    private readonly stored: Described[],
    private readonly heldOut: Described[],
    private readonly sample: AnyDescriptors,
    private readonly settings: LocalSettings,
    private readonly classCount: number,
    private readonly run: Run,
  ) {}

  /** Gives `undefined` if the coarse grid finds no descriptors. */
  static async prepare(
    set: TrainingSet,
    split: Split,
    settings: LocalSettings,
    run: Run,
  ): Promise<Validation | undefined> {
    const describe = async (images: number[], coarseness: number): Promise<Described[]> => {
      const work = async (picture: Picture, index: number): Promise<Described> => {
        const found = await run.describer.describe(
          picture,
          siftOf(settings, coarseness * settings.step, images === split.stored),
        );
        const descriptors = run.describer.features
          ? thinned(found, coarseness ** -2, new Random(settings.seed, index))
          : found;
        return { classNumber: set.classes[index], descriptors };
      };
      return (await collect(set.map('choosing settings', work, images))).map(({ value }) => value);
    };
    const stored = await describe(split.stored, STORED_COARSENESS);
    const heldOut = await describe(split.heldOut, HELD_OUT_COARSENESS);
    const total = sum(stored.map(({ descriptors }) => descriptors.count));
    if (total === 0 || heldOut.length === 0) return undefined;

    const random = new Random(settings.seed);
    const picks = stored.map(({ descriptors: from }) => {
      const length = Math.ceil(from.count * Math.min(1, FITTED_DESCRIPTORS / total));
      return { from, rows: Array.from({ length }, () => random.below(from.count)) };
    });
    return new Validation(stored, heldOut, gather(picks), settings, set.labels.length, run);
  }

  /** For each k, and each held-out image, one over the rank of its true class. */
  async trial(
    candidate: Pick<LocalSettings, 'position' | 'colour'>,
    fullKs: readonly number[],
  ): Promise<number[][]> {
    const ks = fullKs.map((k) => Math.ceil(k * K_SHARE));
    const { run } = this;
    const settings = {
      ...this.settings,
      ...candidate,
      index: 'ivf' as const,
      checks: CHECKS,
      k: Math.max(...ks),
    };
    const fitted = (this.#embeddings[Number(settings.colour)] ??= fitEmbedding(
      this.sample,
      settings,
      run,
    ));
    const embedding = (await fitted).at(settings.position);
    const place = (images: Described[]): Promise<Points[]> =>
      collect(run.map(images, ({ descriptors }) => embedding.place(descriptors)));

    const store = PointStore.empty(embedding, settings, run);
    using index = store.index;
    await index.add(joinDescriptors(await place(this.stored)).descriptors, undefined, {
      signal: run.signal,
    });
    store.record(
      this.stored.map(({ classNumber, descriptors: { count } }) => ({ count, classNumber })),
    );
    const classSizes = store.owners.classSizes(this.classCount);
    const merits = ks.map((): number[] => []);
    const batchSize = picturesPerBatch({
      ...settings,
      queryStep: HELD_OUT_COARSENESS * settings.step,
    });
    for (const batch of chunksOf(this.heldOut, batchSize)) {
      const found = await findNeighbours(store, await place(batch), settings, run);
      found.forEach((neighbours, i) => {
        ks.forEach((k, which) => {
          const scores = localScores(neighbours, classSizes, settings.votes, k);
          merits[which].push(
            1 / scores.filter((score) => score >= scores[batch[i].classNumber]).length,
          );
        });
      });
    }
    return merits;
  }
}
