import type { Assessment, Calibration } from '../calibration';
import { type Prediction, rank } from '../prediction';
import type { Shard } from '../shard';
import { argmax, mean } from '../statistics';
import { oddestOf } from './unusual';

/** The votes that a class draws by chance grow with about this power of its size. */
const SIZE_ALLOWANCE = 2 / 3;
/** Where more than k neighbours are equally near, nobody gains, but their classes should still win. */
const TIE_BREAK = 1e-12;
/** A class with less than this share of the best one's score has simply lost. */
const LEAST_RATIO = 0.01;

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
  /** Which part of a sharded model this is. `digest` is equal for parts that belong together. */
  shard?: Shard & { digest: string };
  /** For `confidence` and `novelty`. After a change it is back once `neighbours` has been called. */
  calibration?: Calibration;
}

/**
 * The Local NBNN update of McCann and Lowe. Each class among a descriptor's k nearest neighbours
 * gains what its closest member is nearer than the (k+1)th, which stands in for all other classes.
 */
export function castVotes(
  { width, distances, classes }: Neighbours,
  k: number,
  classCount: number,
  credit: (classNumber: number, gain: number, descriptor: number) => void,
): void {
  const lastVoter = new Int32Array(classCount).fill(-1);
  for (let descriptor = 0, row = 0; row < distances.length; descriptor++, row += width) {
    let background = row + k;
    while (background > row && distances[background] === Infinity) background--;
    for (let neighbour = row; neighbour < background; neighbour++) {
      const classNumber = classes[neighbour];
      if (lastVoter[classNumber] === descriptor) continue;
      lastVoter[classNumber] = descriptor;
      credit(classNumber, distances[background] - distances[neighbour], descriptor);
    }
  }
}

/** Each class's mean gain over an image's descriptors, allowing for the sizes of the classes. */
export function localScores(
  neighbours: Neighbours,
  classSizes: readonly number[],
  k: number = neighbours.width - 1,
): Float64Array {
  const totals = new Float64Array(classSizes.length);
  castVotes(neighbours, k, classSizes.length, (classNumber, gain) => {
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

/** The scores, and what calibration needs beside them. */
export function assess(neighbours: Neighbours, classSizes: readonly number[]): Assessment {
  const scores = localScores(neighbours, classSizes);
  const nearest = nearestOf(neighbours);
  const best = scores[argmax(scores)] || 1;
  return {
    scores,
    // Ratios of scores change far less with k and the query step than their differences do.
    evidence: scores.map((score) => Math.log(score / best + LEAST_RATIO)),
    unusualness: scores.length === 1 ? oddestOf(nearest) : mean(nearest.filter(Number.isFinite)),
  };
}

/** The second half of Local NBNN: the vote. `model.neighbours` is the first. */
export function decide(
  neighbours: Neighbours,
  { labels, classSizes, calibration }: ClassStatistics,
): Prediction {
  return rank(assess(neighbours, classSizes), labels, calibration);
}
