import { groupBy, mean, sum, unique } from '../classify/statistics';
import type { Skipped } from '../classify/training-set';
import type { MethodResult, Trial } from './compare';
import { levelsOf, mostAccepted, noveltyAuroc } from './confidence';
import type { ClassResult, Outcome } from './evaluate';

/** How many images a trial learned from and was scored on. */
export function imageCounts(trial: Trial): { trainImages: number; testImages: number } {
  return {
    trainImages: trial.split.train.length - trial.skippedInTraining.length,
    testImages: trial.evaluation.outcomes.length,
  };
}

/** Each class over all splits. */
export function perClassOf({ trials }: MethodResult): ClassResult[] {
  const classes = groupBy(
    trials.flatMap(({ evaluation }) => evaluation.perClass),
    ({ label }) => label,
  );
  return [...classes].map(([label, results]) => ({
    label,
    accuracy: mean(results.map(({ accuracy }) => accuracy)),
    correct: sum(results.map(({ correct }) => correct)),
    count: sum(results.map(({ count }) => count)),
  }));
}

/** What a user should know before trusting the results, each thing once. */
export function caveatsOf(results: MethodResult[]): {
  skipped: Skipped[];
  overlap: string[];
  untrained: string[];
} {
  const trials = results.flatMap((result) => result.trials);
  const skipped = trials.flatMap((trial) => [
    ...trial.skippedInTraining,
    ...trial.evaluation.skipped,
  ]);
  return {
    skipped: [...new Map(skipped.map((image) => [image.image, image])).values()],
    overlap: unique(trials.flatMap(({ evaluation }) => evaluation.overlap)),
    untrained: unique(trials.flatMap(({ evaluation }) => evaluation.untrained)),
  };
}

/** What a method's confidence and novelty are good for, over all splits. */
export interface Trust {
  /** At 95% precision. Missing for a model with no confidence, or with one class. */
  accepted?: { share: number; minConfidence?: number };
  /** Missing unless some test classes were never trained. */
  noveltyAuroc?: number;
}

/** The outcomes of all splits. */
export function outcomesOf({ trials }: MethodResult): Outcome[] {
  return trials.flatMap(({ evaluation }) => evaluation.outcomes);
}

/** Measures {@link Trust} on the test images. */
export function trustOf(result: MethodResult): Trust {
  const outcomes = outcomesOf(result);
  const levels = levelsOf(outcomes);
  const { labels, untrained } = result.trials[0].evaluation;
  const { share = 0, minConfidence } = mostAccepted(levels) ?? {};
  const hasChoice = levels.length > 0 && labels.length - untrained.length > 1;
  return {
    accepted: hasChoice ? { share, minConfidence } : undefined,
    noveltyAuroc: noveltyAuroc(outcomes, untrained),
  };
}
