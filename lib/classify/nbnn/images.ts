// How both NBNN methods turn images into points.
import type { Picture } from '../picture';
import type { Run } from '../run';
import type { TrainingSet } from '../training-set';
import type { NbnnSettings } from './defaults';
import type { Embedding, Points } from './embedding';

/** Queries that share an index cell share its memory traffic, so a batch should be large. */
const NEIGHBOURS_PER_BATCH = 1_500_000;
const MOST_PICTURES = 64;

/** How many pictures are searched together. */
export function picturesPerBatch(
  embedding: Embedding,
  { queryStep, mirror, k = 10 }: NbnnSettings,
): number {
  const points = (embedding.mostPoints(queryStep) ?? 1000) * (mirror ? 2 : 1);
  return Math.min(MOST_PICTURES, Math.ceil(NEIGHBOURS_PER_BATCH / (points * (k + 1))));
}

/** The points of training images. One without any is skipped. */
export function embedTraining(
  set: TrainingSet,
  embedding: Embedding,
  { step }: NbnnSettings,
  run: Run,
  subset?: readonly number[],
): AsyncGenerator<{ index: number; value: Points }> {
  const embed = async (picture: Picture): Promise<Points | undefined> => {
    const points = await embedding.embed(picture, { step, mirror: false }, run);
    return points.count > 0 ? points : undefined;
  };
  return set.map('describing images', embed, subset);
}

/** The points of pictures to classify. */
export async function embedQueries(
  pictures: Picture[],
  embedding: Embedding,
  { queryStep: step, mirror }: NbnnSettings,
  run: Run,
): Promise<Points[]> {
  const images: Points[] = [];
  for await (const points of run.map(pictures, (picture) =>
    embedding.embed(picture, { step, mirror }, run),
  )) {
    images.push(points);
  }
  return images;
}

/** The classes of a set that are among the first `knownCount`, or have an image that was used. */
export function keepUsed(set: TrainingSet, knownCount: number): number[] {
  const used = new Set(set.used.map(({ label }) => label));
  return [...set.labels.keys()].filter(
    (number) => number < knownCount || used.has(set.labels[number]),
  );
}
