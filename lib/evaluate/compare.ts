import { methodNamed } from '../classify/methods';
import type { Model } from '../classify/model';
import type { CallOptions } from '../classify/run';
import type { Settings } from '../classify/settings';
import { mean, standardDeviation } from '../classify/statistics';
import { train, type TrainOptions } from '../classify/train';
import type { Skipped } from '../classify/training-set';
import { Workspace } from '../classify/workspace';
import { timed } from '../core/timed';
import { evaluate, type Evaluation, evaluationOf } from './evaluate';
import type { Split } from './splits';

/** Wall-clock times. What a workspace already held is not counted again. */
export interface Seconds {
  train: number;
  predict: number;
}

/** One method, trained and tested on one split. */
export interface Trial {
  split: Split;
  /** The settings of the model, those that training chose included. */
  settings: Settings;
  /** The training images that could not be used. */
  skippedInTraining: Skipped[];
  evaluation: Evaluation;
  seconds: Seconds;
}

/** One method over all splits. */
export interface MethodResult {
  method: string;
  /** The mean over the splits, from 0 to 1. */
  accuracy: number;
  /** The sample standard deviation over the splits, which is 0 for one. */
  std: number;
  /** The mean of one split. */
  seconds: Seconds;
  trials: Trial[];
}

/** Options of {@link compareMethods}. */
export interface CompareOptions extends CallOptions {
  /** Called before each model is disposed, with the number of its split. */
  onTrial?: (trial: Trial, model: Model, splitNumber: number) => void | Promise<void>;
}

/** Sums up the trials of one method. */
export function summarise(method: string, trials: Trial[]): MethodResult {
  const accuracies = trials.map(({ evaluation }) => evaluation.accuracy);
  const seconds = {
    train: mean(trials.map((trial) => trial.seconds.train)),
    predict: mean(trials.map((trial) => trial.seconds.predict)),
  };
  return {
    method,
    accuracy: mean(accuracies),
    std: standardDeviation(accuracies),
    seconds,
    trials,
  };
}

/** Scores all results on the same images: one that any of them had to skip is skipped by all. */
export function onCommonImages<Result extends MethodResult>(results: readonly Result[]): Result[] {
  const trials = results.flatMap((result) => result.trials);
  const unusable = new Map(
    trials.flatMap(({ split, evaluation }) =>
      evaluation.skipped.map((skipped) => [split.test[skipped.index].image, skipped] as const),
    ),
  );
  for (const trial of trials) {
    const { outcomes, skipped, overlap, labels, untrained } = trial.evaluation;
    const causeOf = (index: number): Skipped | undefined =>
      unusable.get(trial.split.test[index].image);
    const dropped = outcomes.flatMap(({ index }) => {
      const cause = causeOf(index);
      return cause ? { ...cause, index } : [];
    });
    if (dropped.length === 0) continue;
    const kept = outcomes.filter(({ index }) => !causeOf(index));
    trial.evaluation = evaluationOf(
      { outcomes: kept, skipped: [...skipped, ...dropped], overlap },
      labels.slice(0, labels.length - untrained.length),
    );
  }
  return results.map((result) => ({ ...result, ...summarise(result.method, result.trials) }));
}

/**
 * Trains and tests each candidate on each split, and then yields their results, all scored on the
 * same images. If one fails, those before it are yielded first. Candidates share descriptors and
 * vocabularies wherever their settings allow.
 */
export async function* compareMethods(
  splits: readonly Split[],
  candidates: readonly TrainOptions[],
  options: CompareOptions = {},
): AsyncGenerator<MethodResult> {
  const results: MethodResult[] = [];
  try {
    for await (const result of tryEach(splits, candidates, options)) results.push(result);
  } finally {
    yield* onCommonImages(results);
  }
}

async function* tryEach(
  splits: readonly Split[],
  candidates: readonly TrainOptions[],
  options: CompareOptions,
): AsyncGenerator<MethodResult> {
  const { onTrial, onProgress, onWarning, signal } = options;
  const workspace = options.workspace ?? (candidates.length > 1 ? new Workspace() : undefined);
  for (const candidate of candidates) {
    const method = methodNamed(candidate.method, candidate.features).name;
    const trials: Trial[] = [];
    for (const [number, split] of splits.entries()) {
      const title = splits.length > 1 ? `${method} ${number + 1}/${splits.length}` : method;
      const call: CallOptions = {
        signal,
        workspace,
        onWarning,
        onProgress: (progress) =>
          onProgress?.({ ...progress, phase: `${title}: ${progress.phase}` }),
      };
      const { result: model, seconds: trainSeconds } = await timed(() =>
        train(split.train, { ...candidate, ...call }),
      );
      try {
        const { result: evaluation, seconds: predict } = await timed(() =>
          evaluate(model, split.test, call),
        );
        const { settings, skipped: skippedInTraining } = model;
        const seconds = { train: trainSeconds, predict };
        trials.push({ split, settings, skippedInTraining, evaluation, seconds });
        await onTrial?.(trials[number], model, number);
      } finally {
        model.dispose();
      }
    }
    yield summarise(method, trials);
  }
}
