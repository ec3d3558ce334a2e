// Some classes draw votes from every image, and others hardly from their own. As in Behmo and others,
// "Towards Optimal Naive Bayes Nearest Neighbor", each class gets a correction that is learned.
import { groupBy } from './statistics';

/** The leading classes of a held-out image, its own among them, and the logarithms of their scores. */
export interface HeldOutScores {
  classNumber: number;
  classes: readonly number[];
  evidence: readonly number[];
}

/** With fewer images than this, chance would set the weights. */
const LEAST_IMAGES = 32;
/** A class with less than this share of the mean number of images keeps the weight 1. */
const LEAST_SHARE = 0.25;
/** The precision of the Gaussian prior on each class's bias. */
const PRIOR = 0.4;
const INVERSE_TEMPERATURE = { first: 4, least: 1, most: 30 };
const ROUNDS = 30;

/**
 * The logarithm of a weight for each class's score: multinomial logistic regression with one slope
 * and a bias for each class, in which every class counts the same.
 */
export function fitLogWeights(all: readonly HeldOutScores[], classCount: number): Float64Array {
  const biases = new Float64Array(classCount);
  if (all.length < LEAST_IMAGES) return biases;
  const byClass = groupBy(all, ({ classNumber }) => classNumber);
  const meanSize = all.length / byClass.size;
  const shares = new Float64Array(classCount);
  for (const [c, { length }] of byClass) {
    if (length >= LEAST_SHARE * meanSize) shares[c] = meanSize / length;
  }
  const examples = all.filter(({ classNumber }) => shares[classNumber] > 0);

  let inverseTemperature = INVERSE_TEMPERATURE.first;
  for (let round = 0; round < ROUNDS; round++) {
    const gradients = biases.map((bias) => -PRIOR * bias);
    const curvatures = biases.map(() => PRIOR);
    let [gradient, curvature] = [0, 1e-3];
    for (const { classNumber, classes, evidence } of examples) {
      const share = shares[classNumber];
      const odds = classes.map(
        (c, i) => shares[c] && Math.exp(inverseTemperature * evidence[i] + biases[c]),
      );
      const total = odds.reduce((a, b) => a + b);
      let [expected, square] = [0, 0];
      classes.forEach((c, i) => {
        const chance = odds[i] / total;
        const error = Number(c === classNumber) - chance;
        gradients[c] += share * error;
        curvatures[c] += share * chance * (1 - chance);
        gradient += share * error * evidence[i];
        expected += chance * evidence[i];
        square += chance * evidence[i] ** 2;
      });
      curvature += share * (square - expected ** 2);
    }
    // Half of Newton's step, since all parameters move at once.
    const step = (slope: number, bend: number): number =>
      Math.max(-1, Math.min(1, slope / bend / 2));
    biases.forEach((_, c) => (biases[c] += step(gradients[c], curvatures[c])));
    inverseTemperature = Math.max(
      INVERSE_TEMPERATURE.least,
      Math.min(INVERSE_TEMPERATURE.most, inverseTemperature + step(gradient, curvature)),
    );
  }
  return biases.map((bias) => bias / inverseTemperature);
}
