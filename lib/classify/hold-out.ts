// Cross-validation inside a trained classifier, for calibration and for `audit`.
import { Random } from '../core/random';
import {
  type Assessment,
  calibrate,
  type Calibration,
  type Outcome,
  winnerOf,
} from './calibration';
import { type HeldOutScores, fitLogWeights } from './class-weights';
import { findDuplicates } from './duplicates';
import type { Run } from './run';
import { groupBy, sum, unique } from './statistics';
import type { TrainingImage } from './training-images';
import type { Classifier, Fold } from './types';

/** A fold takes about a sixteenth of the images, so that the rest is much like the whole model. */
const FOLDS = { least: 4, most: 16 };
const MOST_HELD_OUT = 2000;
/**
 * Past this many near-duplicates a picture, as on a production line, new images will have them too.
 * So only exact copies are then held out together.
 */
const MOST_COPIES = 6;
/** Of each held-out image so many classes are kept. The others have next to no chance. */
const TOP_CLASSES = 24;

interface HeldOut extends HeldOutScores {
  image: number;
  unusualness: number;
}

/** A classifier and the images that it has learned, in its order. */
export interface Trained {
  classifier: Classifier;
  labels: readonly string[];
  images: readonly TrainingImage[];
}

/** Stratified folds, in which copies stay together. `copies` are sorted by class. */
function stratify(copies: number[][], folds: number): Fold[] {
  return Array.from({ length: Math.min(folds, copies.length) }, (_, fold) =>
    copies.filter((_, i) => i % folds === fold).flat(),
  );
}

/** The classes that have one picture, and folds of about `most` images of the others. */
function planFolds(
  classes: readonly number[],
  classCount: number,
  firsts: readonly unknown[],
  most: number,
  seed: number,
): { folds: Fold[]; untested: number[] } {
  const members = groupBy(classes.keys(), (image) => classes[image]);
  const untested = [...Array(classCount).keys()].filter(
    (c) => unique(members.get(c)?.map((image) => firsts[image]) ?? []).length < 2,
  );
  const isUntested = new Set(untested);
  const all = new Random(seed)
    .shuffled(groupBy(classes.keys(), (image) => firsts[image]).values())
    .sort(([a], [b]) => classes[a] - classes[b]);
  const testable = all.filter((copies) => !copies.some((image) => isUntested.has(classes[image])));
  // With one picture a class, novelty can still tell how far apart the classes lie.
  const pool = testable.length > 0 || all.length < 2 ? testable : all;
  const share = Math.min(1, most / sum(pool.map(({ length }) => length)));
  const drawn = pool.filter((_, i) => Math.floor(i * share) > Math.floor((i - 1) * share));
  const folds = Math.ceil(FOLDS.most * Math.min(1, most / classes.length));
  return { folds: stratify(drawn, Math.max(FOLDS.least, folds)), untested };
}

function heldOut(
  image: number,
  classNumber: number,
  { scores, evidence = scores, unusualness }: Assessment,
): HeldOut {
  const leading = [...scores.keys()].sort((a, b) => scores[b] - scores[a]).slice(0, TOP_CLASSES);
  const classes = unique([...leading, classNumber]);
  return { image, classNumber, classes, evidence: classes.map((c) => evidence[c]), unusualness };
}

function outcomeOf(
  { image, classNumber, classes, evidence, unusualness }: HeldOut,
  logWeights?: Float64Array,
): Outcome {
  const scores = Float64Array.from(evidence, (value, i) => value + (logWeights?.[classes[i]] ?? 0));
  const { predicted: best, margin } = winnerOf({ scores, unusualness });
  const marginOverOwn = scores[best] - scores[classes.indexOf(classNumber)];
  return { image, classNumber, predicted: classes[best], margin, marginOverOwn, unusualness };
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
  const { seed = 0 } = classifier.settings;
  const { folds, untested } = planFolds(classes, labels.length, firsts, most, seed);

  const results: HeldOut[][] = [];
  run.progress('testing on held-out images', 0, folds.length);
  for await (const assessments of classifier.holdOut(folds, run)) {
    results.push(
      folds[results.length].map((image, i) => heldOut(image, classes[image], assessments[i])),
    );
    run.progress('testing on held-out images', results.length, folds.length);
  }

  const weighs = classifier.weighsClasses && labels.length - untested.length > 1;
  const fit = (from: HeldOut[][]): Float64Array | undefined =>
    weighs ? fitLogWeights(from.flat(), labels.length) : undefined;
  // Weights flatter the images that they were fitted to, so each fold is judged under the others'.
  const outcomes = results.flatMap((fold, i) => {
    const logWeights = fit(results.toSpliced(i, 1));
    return fold.map((result) => outcomeOf(result, logWeights));
  });
  const logWeights = fit(results);
  const weights = logWeights?.some(Boolean) ? Array.from(logWeights, Math.exp) : undefined;
  return { outcomes, calibration: { ...calibrate(outcomes, untested), weights } };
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
