// Turns a classifier's raw numbers into `confidence` and `novelty`, by how held-out images fared.
import { checkInteger, checkNumber, invalid } from '../core/validate';
import { argmax, mean, quantile, standardDeviation, sum } from './statistics';

/** What a classifier makes of one image. */
export interface Assessment {
  /** One for each class. Higher is better. */
  scores: Float64Array;
  /** The scores in the same order, on a scale where equal leads are equally sure. Default: `scores`. */
  evidence?: Float64Array;
  /** An anomaly score on any scale: it grows as the image is less like the training images. */
  unusualness: number;
}

/** How a training image fared with the model that lacks it. */
export interface Outcome {
  image: number;
  /** The best class, and the image's own. */
  predicted: number;
  classNumber: number;
  /** The lead of the best class over the second, and over the image's own. */
  margin: number;
  marginOverOwn: number;
  unusualness: number;
}

/** What held-out images have shown, as plain data. */
export interface Calibration {
  /** Platt scaling: the log odds that a label is right are `intercept + slope × margin`. */
  intercept: number;
  slope: number;
  /** How many images that rests on. */
  count: number;
  /** The classes with one picture, none of which could be held out. */
  untested: number[];
  /** What each class's score is multiplied by, for a classifier that `weighsClasses`. */
  weights?: number[];
  /** The median unusualness, and that which 5% of known images exceed. */
  typical: number;
  limit: number;
}

/** A pseudo-count of images that did no better than chance, so that few real ones prove little. */
const PRIOR_IMAGES = 4;
/** The share of its lead over chance that a label keeps if its class is untested. */
const UNTESTED_TRUST = 0.5;
/** The deviations of Gaussian priors. The slope's is for margins whose mean is 1. */
const PRIOR = { intercept: 1.5, slope: 10 };
const NOVEL_SHARE = 0.05;

const logistic = (x: number): number => 1 / (1 + Math.exp(-x));

/** An assessment under the weights of the classes, if there are any. */
export function weighted(assessment: Assessment, calibration?: Calibration): Assessment {
  const weights = calibration?.weights;
  if (!weights) return assessment;
  return {
    ...assessment,
    scores: assessment.scores.map((score, c) => score * weights[c]),
    evidence: assessment.evidence?.map((value, c) => value + Math.log(weights[c])),
  };
}

/** The best class, and its lead over the next. */
export function winnerOf({ scores, evidence = scores }: Assessment): {
  predicted: number;
  margin: number;
} {
  const predicted = argmax(scores);
  const second = evidence.reduce(
    (most, value, c) => (c === predicted ? most : Math.max(most, value)),
    -Infinity,
  );
  return { predicted, margin: scores.length > 1 ? evidence[predicted] - second : 0 };
}

/** Where a falling function crosses 0, or the nearer end. */
function rootOf(falling: (x: number) => number, low: number, high: number): number {
  for (let step = 0; step < 24; step++) {
    const middle = (low + high) / 2;
    if (falling(middle) > 0) low = middle;
    else high = middle;
  }
  return low;
}

/** Logistic regression by coordinate ascent. A tie is at best an even chance, so intercept ≤ 0. */
function fitPlatt(outcomes: readonly Outcome[]): Pick<Calibration, 'intercept' | 'slope'> {
  const unit = mean(outcomes.map(({ margin }) => margin)) || 1;
  const margins = Float64Array.from(outcomes, ({ margin }) => margin / unit);
  const right = outcomes.map(({ predicted, classNumber }) => Number(predicted === classNumber));
  const residuals = (a: number, b: number): Float64Array =>
    margins.map((margin, i) => right[i] - logistic(a + b * margin));
  let [intercept, slope] = [0, 0];
  for (let round = 0; round < 16; round++) {
    slope = rootOf(
      (b) => sum(residuals(intercept, b).map((r, i) => r * margins[i])) - b / PRIOR.slope ** 2,
      0,
      200,
    );
    intercept = rootOf((a) => sum(residuals(a, slope)) - a / PRIOR.intercept ** 2, -12, 0);
  }
  return { intercept, slope: slope / unit };
}

function fitNovelty(values: number[]): Pick<Calibration, 'typical' | 'limit'> {
  const { length } = values;
  const typical = length > 0 ? quantile(values, 0.5) : 0;
  if (length < 2) return { typical, limit: typical + (Math.abs(typical) || 1) };
  if (length >= 1 / NOVEL_SHARE) return { typical, limit: quantile(values, 1 - NOVEL_SHARE) };
  // Too few for a quantile: a normal prediction limit, with a series for Student's t.
  const t = 1.645 + 1.52 / (length - 1) + 1.42 / (length - 1) ** 2 + 1.7 / (length - 1) ** 3;
  return {
    typical,
    limit: mean(values) + t * standardDeviation(values) * Math.sqrt(1 + 1 / length),
  };
}

/** Images of `untested` classes cannot be right, so they say nothing of confidence. */
export function calibrate(outcomes: readonly Outcome[], untested: number[]): Calibration {
  const isUntested = new Set(untested);
  const tested = outcomes.filter(({ classNumber }) => !isUntested.has(classNumber));
  return {
    ...fitPlatt(tested),
    count: tested.length,
    untested,
    ...fitNovelty(outcomes.map(({ unusualness }) => unusualness)),
  };
}

/** The chance that a class which leads by `margin` is the right one. */
export function confidenceOf(
  { intercept, slope, count, untested }: Calibration,
  { predicted, margin }: Pick<Outcome, 'predicted' | 'margin'>,
  classCount: number,
): number {
  const chance = 1 / classCount;
  const trust =
    (count / (count + PRIOR_IMAGES)) * (untested.includes(predicted) ? UNTESTED_TRUST : 1);
  return chance + trust * Math.max(0, logistic(intercept + slope * margin) - chance);
}

/** 0.5 for a typical image and 1 at the limit. It keeps the order of `unusualness`. */
export function noveltyOf({ typical, limit }: Calibration, unusualness: number): number {
  const excess = (unusualness - limit) / Math.max(limit - typical, 1e-9);
  return excess < 0 ? 2 ** excess : 1 + excess;
}

/** Checks a calibration from a file. */
export function checkCalibration(value: Calibration, classCount: number): Calibration {
  if (!Array.isArray(value?.untested)) throw invalid('calibration', 'a calibration', value);
  const { weights } = value;
  if (weights !== undefined && (!Array.isArray(weights) || weights.length !== classCount)) {
    throw invalid('weights', 'one for each class', weights);
  }
  const finite = (name: 'intercept' | 'slope' | 'typical' | 'limit'): number =>
    checkNumber(name, value[name], -1e100, 1e100);
  return {
    intercept: finite('intercept'),
    slope: finite('slope'),
    count: checkInteger('count', value.count, 0),
    untested: value.untested.map((c) => checkInteger('an untested class', c, 0, classCount - 1)),
    weights: weights?.map((weight) => checkNumber('a weight', weight, 1e-20, 1e20)),
    typical: finite('typical'),
    limit: finite('limit'),
  };
}
