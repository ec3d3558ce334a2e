import { methodNamed } from '../classify/methods';
import type { Model } from '../classify/model';
import type { CallOptions } from '../classify/run';
import type { Settings } from '../classify/settings';
import { mean, standardDeviation } from '../classify/statistics';
import { train, type TrainOptions } from '../classify/train';
import type { Skipped } from '../classify/training-set';
import { Workspace } from '../classify/workspace';
import { timed } from '../core/timed';
import { evaluate, type Evaluation } from './evaluate';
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

/**
 * Trains and tests each candidate on each split, and yields a candidate's result when it is done.
 * Candidates share descriptors and vocabularies wherever their settings allow.
 */
export async function* compareMethods(
  splits: readonly Split[],
  candidates: readonly TrainOptions[],
  options: CompareOptions = {},
): AsyncGenerator<MethodResult> {
  const { onTrial, onProgress, signal } = options;
  const workspace = options.workspace ?? (candidates.length > 1 ? new Workspace() : undefined);
  for (const candidate of candidates) {
    const method = methodNamed(candidate.method).name;
    const trials: Trial[] = [];
    for (const [number, split] of splits.entries()) {
      const title = splits.length > 1 ? `${method} ${number + 1}/${splits.length}` : method;
      const call: CallOptions = {
        signal,
        workspace,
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
