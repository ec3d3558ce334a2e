import { NbnnError } from '../core/errors';
import type { Example } from '../images/types';
import { confidenceOf } from './calibration';
import { findDuplicates } from './duplicates';
import { crossValidate } from './hold-out';
import { groupBy } from './statistics';
import { learn, readTraining, type TrainOptions } from './train';
import type { LabelledImage } from './training-images';
import type { AnyIterable, Skipped } from './training-set';

/** An image that the others would give another label. */
export interface Suspect extends LabelledImage {
  /** Its place among the examples, from 0. */
  index: number;
  suggested: string;
  /** From 0 to 1: how sure the method is of `suggested` against `label`. */
  confidence: number;
}

/** What {@link audit} finds. */
export interface Audit {
  /** The surest first. */
  mislabelled: Suspect[];
  /** The images of each picture that is there more than once. Those whose labels differ come first. */
  duplicates: string[][];
  /** The images that were checked. */
  images: LabelledImage[];
  skipped: Skipped[];
}

/** Options of {@link audit}: those of `train`. */
export type AuditOptions = Omit<TrainOptions, 'shard'>;

/**
 * Looks for wrong labels and for copies. Each image is classified by a model that holds neither it
 * nor any copy of it.
 */
export async function audit(
  examples: AnyIterable<Example>,
  options: AuditOptions = {},
): Promise<Audit> {
  if ((options as TrainOptions | null)?.shard !== undefined) {
    throw new NbnnError('UNSUPPORTED', 'An audit needs all images in one model: leave out shard');
  }
  const training = await readTraining(examples, options);
  const { run } = training;
  const trained = await learn(training);
  const { labels, images, skipped } = trained;
  try {
    const firsts = await findDuplicates(images, run);
    const { outcomes, calibration } = await crossValidate(trained, firsts, Infinity, run);
    const isUntested = new Set(calibration.untested);
    const mislabelled = outcomes
      .filter(({ classNumber, marginOverOwn }) => marginOverOwn > 0 && !isUntested.has(classNumber))
      .sort((a, b) => b.marginOverOwn - a.marginOverOwn)
      .map(({ image, predicted, marginOverOwn: margin }) => ({
        image: images[image].name,
        index: images[image].index,
        label: images[image].label,
        suggested: labels[predicted],
        confidence: confidenceOf(calibration, { predicted, margin }, labels.length),
      }))
      .sort((a, b) => b.confidence - a.confidence);
    const groups = [...groupBy(images.keys(), (image) => firsts[image]).values()];
    const agree = (copies: number[]): number =>
      Number(copies.every((image) => images[image].label === images[copies[0]].label));
    const duplicates = groups
      .filter((copies) => copies.length > 1)
      .sort((a, b) => agree(a) - agree(b))
      .map((copies) => copies.map((image) => images[image].name));
    const checked = images.map(({ name, label }) => ({ image: name, label }));
    return { mislabelled, duplicates, images: checked, skipped };
  } finally {
    trained.classifier.dispose();
  }
}
