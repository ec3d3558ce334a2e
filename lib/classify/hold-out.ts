// Cross-validation inside a trained classifier, for calibration and for `audit`.
import { Random } from '../core/random';
import { calibrate, type Calibration, type Outcome, winnerOf } from './calibration';
import { findDuplicates } from './duplicates';
import type { Run } from './run';
import { groupBy, unique } from './statistics';
import type { TrainingImage } from './training-images';
import type { Classifier, Fold } from './types';

/** A fold takes about a sixteenth of the images, so that the rest is much like the whole model. */
const FOLDS = { least: 4, most: 16 };
const MOST_HELD_OUT = 2000;
/** Where each picture has more look-alikes than this, as on a production line, new images will too. */
const MOST_COPIES = 6;

/** A classifier and the images that it has learned, in its order. */
export interface Trained {
  classifier: Classifier;
  labels: readonly string[];
  images: readonly TrainingImage[];
}

/** Deals groups of copies into folds, class by class, so that a fold takes little of any class. */
function deal(copies: number[][], folds: number): Fold[] {
  return Array.from({ length: Math.min(folds, copies.length) }, (_, fold) =>
    copies.filter((_, i) => i % folds === fold).flat(),
  );
}

/**
 * Classifies about `most` of the training images, each without itself and its copies. `firsts` are
 * equal for copies.
 */
export async function crossValidate(
  { classifier, labels, images }: Trained,
  firsts: readonly unknown[],
  most: number,
  run: Run,
): Promise<{ outcomes: Outcome[]; calibration: Calibration }> {
  const numbers = new Map(labels.map((label, number) => [label, number]));
  const classes = images.map(({ label }) => numbers.get(label) ?? 0);
  const members = groupBy(images.keys(), (image) => classes[image]);
  const untested = [...labels.keys()].filter(
    (c) => unique(members.get(c)?.map((image) => firsts[image]) ?? []).length < 2,
  );
  const isUntested = new Set(untested);
  const all = new Random(classifier.settings.seed ?? 0)
    .shuffled(groupBy(images.keys(), (image) => firsts[image]).values())
    .sort(([a], [b]) => classes[a] - classes[b]);
  const testable = all.filter((copies) => !copies.some((image) => isUntested.has(classes[image])));
  // With one picture a class, novelty can still tell how far apart the classes lie.
  const pool = testable.length > 0 || all.length < 2 ? testable : all;
  const share = Math.min(1, most / images.length);
  const drawn = pool.filter((_, i) => Math.floor(i * share) > Math.floor((i - 1) * share));
  const folds = deal(drawn, Math.max(FOLDS.least, Math.ceil(FOLDS.most * share)));

  const outcomes: Outcome[] = [];
  let done = 0;
  run.progress('testing on held-out images', done, folds.length);
  for await (const assessments of classifier.holdOut(folds, run)) {
    folds[done].forEach((image, i) => {
      const { scores, evidence = scores, unusualness } = assessments[i];
      const winner = winnerOf(assessments[i]);
      const classNumber = classes[image];
      const marginOverOwn = evidence[winner.predicted] - evidence[classNumber];
      outcomes.push({ image, classNumber, ...winner, marginOverOwn, unusualness });
    });
    run.progress('testing on held-out images', ++done, folds.length);
  }
  return { outcomes, calibration: calibrate(outcomes, untested) };
}

/** Calibrates a classifier on a sample of its own images. */
export async function calibrateOnHeldOut(trained: Trained, run: Run): Promise<Calibration> {
  const { images, classifier } = trained;
  const alike = await findDuplicates(images, run);
  const areCommon = MOST_COPIES * unique(alike).length < images.length;
  const firsts = areCommon ? images.map(({ fingerprint }) => fingerprint) : alike;
  const most = classifier.mostHeldOut ?? MOST_HELD_OUT;
  return (await crossValidate(trained, firsts, most, run)).calibration;
}
