import { mean, sum } from '../classify/statistics';
import type { Prediction } from '../classify/prediction';
import type { CallOptions } from '../classify/run';
import {
  type AnyIterable,
  checkExample,
  checkIterable,
  lengthOf,
  skip,
  type Skipped,
} from '../classify/training-set';
import { NbnnError } from '../core/errors';
import { invalid } from '../core/validate';
import { type Example, imageName, type ImageSource } from '../images/types';
import { spellingOf } from './labels';

/** All that {@link evaluate} needs of a model. */
export interface Predictor {
  readonly labels: readonly string[];
  predictStream(images: AnyIterable<ImageSource>, options?: CallOptions): AsyncIterable<Prediction>;
}

/** What became of one test image. */
export interface Outcome {
  /** Its path, or a short description when it has none. */
  image: string;
  /** Its place among the examples, from 0. */
  index: number;
  label: string;
  predicted: string;
  /** As in the prediction. A model of release 0.1.0 gives neither. */
  confidence?: number;
  novelty?: number;
}

/** The result on the test images of one class. */
export interface ClassResult {
  label: string;
  /** `correct` over `count`. */
  accuracy: number;
  correct: number;
  count: number;
}

/** How well a model classifies a set of examples. */
export interface Evaluation {
  /** From 0 to 1: the mean of the classes' accuracies, so that a large class counts no more. */
  accuracy: number;
  /** Each class that has usable test images. */
  perClass: ClassResult[];
  /** The model's labels, then `untrained`: the rows and columns of `confusion`. */
  labels: string[];
  /** `confusion[i][j]` images of class `i` were given class `j`. */
  confusion: number[][];
  /** The images that could not be used. They count neither as right nor as wrong. */
  skipped: Skipped[];
  outcomes: Outcome[];
  /** Test images that the model was also trained on. They are counted, and inflate the accuracy. */
  overlap: string[];
  /** Test labels that the model does not have. Their images all count as wrong. */
  untrained: string[];
}

/**
 * Classifies labelled images, and compares the results with the labels. A label that differs from
 * one of the model's only in letter case is that class.
 */
export async function evaluate(
  model: Predictor,
  examples: AnyIterable<Example>,
  options: CallOptions = {},
): Promise<Evaluation> {
  if (typeof model?.predictStream !== 'function') throw invalid('model', 'a model', model);
  const total = lengthOf(checkIterable('examples', examples));
  const asked: Omit<Outcome, 'predicted'>[] = [];
  const spell = spellingOf(model.labels);
  async function* images(): AsyncGenerator<ImageSource> {
    for await (const example of examples) {
      const { image, label } = checkExample(example, asked.length);
      asked.push({ image: imageName(image), index: asked.length, label: spell(label) });
      yield image;
    }
  }

  const outcomes: Outcome[] = [];
  const skipped: Skipped[] = [];
  const overlap: string[] = [];
  const { onProgress } = options;
  const predictions = model.predictStream(images(), {
    ...options,
    onProgress: onProgress && ((progress) => onProgress({ ...progress, total })),
  });
  for await (const { label: predicted, confidence, novelty, error, inTraining } of predictions) {
    const trust = confidence !== undefined && { confidence, novelty };
    const example = asked[outcomes.length + skipped.length];
    if (predicted !== null) outcomes.push({ ...example, predicted, ...trust });
    else skipped.push(skip(example.image, example.index, example.label, error as NbnnError));
    if (inTraining) overlap.push(example.image);
  }
  return evaluationOf({ outcomes, skipped, overlap }, model.labels);
}

/** The evaluation that follows from what became of each image. */
export function evaluationOf(
  { outcomes, skipped, overlap }: Pick<Evaluation, 'outcomes' | 'skipped' | 'overlap'>,
  trainedLabels: readonly string[],
): Evaluation {
  if (outcomes.length === 0) {
    const reason =
      skipped.length === 0 ? 'there are none' : `all were skipped. The first: ${skipped[0].reason}`;
    throw new NbnnError('INVALID_DATASET', `Evaluation needs test images, but ${reason}`);
  }
  return { ...tabulate(outcomes, trainedLabels), skipped, outcomes, overlap };
}

/** Counts outcomes into a confusion matrix and accuracies. */
export function tabulate(
  outcomes: readonly Outcome[],
  trainedLabels: readonly string[],
): Omit<Evaluation, 'skipped' | 'outcomes' | 'overlap'> {
  const labels = [
    ...new Set([
      ...trainedLabels,
      ...outcomes.flatMap(({ label, predicted }) => [label, predicted]),
    ]),
  ];
  const numbers = new Map(labels.map((label, number) => [label, number]));
  const confusion = labels.map(() => new Array<number>(labels.length).fill(0));
  for (const { label, predicted } of outcomes) {
    confusion[numbers.get(label) ?? 0][numbers.get(predicted) ?? 0]++;
  }
  const perClass = confusion.flatMap((row, number) => {
    const count = sum(row);
    const correct = row[number];
    return count === 0 ? [] : { label: labels[number], accuracy: correct / count, correct, count };
  });
  const accuracy = mean(perClass.map((result) => result.accuracy));
  return { accuracy, perClass, labels, confusion, untrained: labels.slice(trainedLabels.length) };
}
