import { backgroundOf, castVotes } from '../../search/votes';
import type { Assessment, Calibration } from '../calibration';
import { type Prediction, rank } from '../prediction';
import type { Settings } from '../settings';
import type { Shard } from '../shard';
import { argmax, mean } from '../statistics';
import { oddestOf } from './unusual';

/** The votes that a class draws by chance grow with about this power of its size. */
const SIZE_ALLOWANCE = 2 / 3;
/** Where more than k neighbours are equally near, nobody gains, but their classes should still win. */
const TIE_BREAK = 1e-12;
/** A class with less than this share of the best one's score has simply lost. */
const LEAST_RATIO = 0.01;
const DISTANCE_POWER = 0.1;

type VoteRule = Required<Settings>['votes'];

/** The nearest training descriptors of each descriptor of one image. */
export interface Neighbours {
  /** The length of a row: k + 1. */
  width: number;
  /** One row for each descriptor, nearest first. A row with too few neighbours ends in Infinity. */
  distances: Float32Array;
  /** The class of each neighbour. */
  classes: Uint16Array;
}

/** All that the vote needs besides the neighbours. */
export interface ClassStatistics {
  labels: string[];
  /** How many descriptors each class has stored. */
  classSizes: number[];
  /** The model's setting. */
  votes: VoteRule;
  /** Which part of a sharded model this is. `digest` is equal for parts that belong together. */
  shard?: Shard & { digest: string };
  /** For `confidence` and `novelty`. After a change it is back once `neighbours` has been called. */
  calibration?: Calibration;
}

export { castVotes };

/** Each class's mean gain over an image's descriptors, allowing for the sizes of the classes. */
export function localScores(
  neighbours: Neighbours,
  classSizes: readonly number[],
  rule: VoteRule,
  k: number = neighbours.width - 1,
): Float64Array {
  const totals = new Float64Array(classSizes.length);
  castVotes(neighbours, rule, k, classSizes.length, (classNumber, gain) => {
    totals[classNumber] += gain + TIE_BREAK;
  });
  const count = neighbours.distances.length / neighbours.width;
  const typical = mean(classSizes);
  return totals.map(
    (total, c) => total && (total / count) * (typical / classSizes[c]) ** SIZE_ALLOWANCE,
  );
}

/** Each descriptor's distance to its nearest neighbour. */
export function nearestOf({ width, distances }: Neighbours): Float32Array {
  return Float32Array.from(
    { length: distances.length / width },
    (_, row) => distances[row * width],
  );
}

/**
 * An image's distance to a class, as a share of that to the (k+1)th neighbours. Clutter is far from
 * everything, so the share says more than the distance, which counts only a little.
 */
function misfitOf({ width, distances, classes }: Neighbours, classNumber: number): number {
  let toClass = 0;
  let toBackground = 0;
  for (let row = 0; row < distances.length; row += width) {
    const background = backgroundOf(distances, row, width - 1);
    if (distances[background] === Infinity) continue;
    let nearest = row;
    while (nearest < background && classes[nearest] !== classNumber) nearest++;
    toClass += distances[nearest];
    toBackground += distances[background];
  }
  const count = distances.length / width;
  return toClass && (toClass / toBackground) * (toClass / count) ** DISTANCE_POWER;
}

/** The scores, and what calibration needs beside them. */
export function assess(
  neighbours: Neighbours,
  classSizes: readonly number[],
  rule: VoteRule,
): Assessment {
  const scores = localScores(neighbours, classSizes, rule);
  const winner = argmax(scores);
  const best = scores[winner] || 1;
  return {
    scores,
    // Ratios of scores change far less with k and the query step than their differences do.
    evidence: scores.map((score) => Math.log(score / best + LEAST_RATIO)),
    unusualness:
      scores.length === 1 ? oddestOf(nearestOf(neighbours)) : misfitOf(neighbours, winner),
  };
}

/** The second half of Local NBNN: the vote. `model.neighbours` is the first. */
export function decide(
  neighbours: Neighbours,
  { labels, classSizes, votes, calibration }: ClassStatistics,
): Prediction {
  return rank(assess(neighbours, classSizes, votes), labels, calibration);
}
