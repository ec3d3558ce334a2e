// How both NBNN methods turn images into points.
import { siftMinSize } from '../../images/describe';
import { collect } from '../../core/collect';
import type { Description } from '../describer';
import type { Picture } from '../picture';
import type { Run } from '../run';
import type { TrainingSet } from '../training-set';
import type { NbnnSettings } from './defaults';
import type { Embedding, Points } from './embedding';

/** Only patches with next to no contrast are dropped: sky and plain walls tell scenes apart. */
const CONTRAST_THRESHOLD = 0.001;
/** Large bins then still see fine texture. */
const FIXED_BLUR = 1;
/** Queries that share an index cell share its memory traffic, so a batch should be large. */
const NEIGHBOURS_PER_BATCH = 2_000_000;
const MOST_PICTURES = 64;

/** How an image is described at a step. Only training images are mirrored and turned. */
export function siftOf(
  settings: NbnnSettings,
  step: number,
  isTraining: boolean = false,
): Description {
  const { binSizes, normalize, colour, mirror, rotations } = settings;
  const blur = settings.blur === 'fixed' ? FIXED_BLUR : undefined;
  const views = isTraining && { mirror, rotations };
  return { step, binSizes, normalize, colour, blur, threshold: CONTRAST_THRESHOLD, ...views };
}

function viewsOf({ mirror, rotations }: NbnnSettings): number {
  return rotations * (mirror ? 2 : 1);
}

function mostPatches({ binSizes, maxSize }: NbnnSettings, step: number): number {
  return binSizes.length * Math.ceil(Math.max(maxSize, siftMinSize(binSizes)) / step) ** 2;
}

/** The most points that so many training images can have. Of the caller's features it is unknown. */
export function capacityFor(images: number, settings: NbnnSettings, run: Run): number | undefined {
  if (run.describer.features) return undefined;
  return images * mostPatches(settings, settings.step) * viewsOf(settings);
}

/** The share of a training image's points that is as many as it would have as a query. */
export function queryShare(settings: NbnnSettings, run: Run): number {
  if (run.describer.features) return 1 / settings.rotations;
  return (settings.step / settings.queryStep) ** 2 / viewsOf(settings);
}

/** Settings whose queries lie on the training grid, where an image is at no distance from itself. */
export function onTrainingGrid<Given extends NbnnSettings>(settings: Given): Given {
  const { step, queryStep } = settings;
  return { ...settings, queryStep: step * Math.max(1, Math.floor(queryStep / step)) };
}

/** A list in runs of `size`. */
export function chunksOf<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) =>
    items.slice(i * size, (i + 1) * size),
  );
}

/** How many pictures are searched together. */
export function picturesPerBatch(settings: NbnnSettings): number {
  const neighbours = mostPatches(settings, settings.queryStep) * ((settings.k ?? 1) + 1);
  return Math.min(MOST_PICTURES, Math.ceil(NEIGHBOURS_PER_BATCH / neighbours));
}

async function embed(
  picture: Picture,
  sift: Description,
  embedding: Embedding,
  run: Run,
): Promise<Points> {
  if (embedding.projection) return run.describer.describe(picture, sift, embedding.projection);
  return embedding.place(await run.describer.describe(picture, sift));
}

/** The points of training images. One without any is skipped. */
export function embedTraining(
  set: TrainingSet,
  embedding: Embedding,
  settings: NbnnSettings,
  run: Run,
  subset?: readonly number[],
): AsyncGenerator<{ index: number; value: Points }> {
  const sift = siftOf(settings, settings.step, true);
  const work = async (picture: Picture): Promise<Points | undefined> => {
    const points = await embed(picture, sift, embedding, run);
    return points.count > 0 ? points : undefined;
  };
  return set.map('describing images', work, subset);
}

/** The points of pictures to classify. */
export function embedQueries(
  pictures: Picture[],
  embedding: Embedding,
  settings: NbnnSettings,
  run: Run,
): Promise<Points[]> {
  const sift = siftOf(settings, settings.queryStep);
  return collect(run.map(pictures, (picture) => embed(picture, sift, embedding, run)));
}

/** The classes of a set that are among the first `knownCount`, or have an image that was used. */
export function keepUsed(set: TrainingSet, knownCount: number): number[] {
  const used = new Set(set.used.map(({ label }) => label));
  return [...set.labels.keys()].filter(
    (number) => number < knownCount || used.has(set.labels[number]),
  );
}
