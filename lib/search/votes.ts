// The rule that the classifiers and `searchGroups` share. A class of images is one kind of group.

/** The nearest stored vectors of each vector of one query. */
export interface NeighbourTable {
  /** The length of a row: k + 1. */
  width: number;
  /** One row for each descriptor, nearest first. A row with too few neighbours ends in Infinity. */
  distances: ArrayLike<number>;
  /** The class of each neighbour. */
  classes: ArrayLike<number>;
}

/** Where a row's (k+1)th neighbour stands, or its last if it has fewer. */
export function backgroundOf(distances: ArrayLike<number>, row: number, k: number): number {
  let background = row + k;
  while (background > row && distances[background] === Infinity) background--;
  return background;
}

/**
 * The Local NBNN update of McCann and Lowe. Each class among a descriptor's k nearest neighbours
 * gains what its closest member is nearer than the (k+1)th, which stands in for all other classes.
 * `weighted` multiplies by that last distance, since a descriptor with few neighbours says more.
 */
export function castVotes(
  { width, distances, classes }: NeighbourTable,
  rule: 'plain' | 'weighted',
  k: number,
  classCount: number,
  credit: (classNumber: number, gain: number, descriptor: number) => void,
): void {
  const lastVoter = new Int32Array(classCount).fill(-1);
  for (let descriptor = 0, row = 0; row < distances.length; descriptor++, row += width) {
    const background = backgroundOf(distances, row, k);
    const weight = rule === 'weighted' ? distances[background] : 1;
    for (let neighbour = row; neighbour < background; neighbour++) {
      const classNumber = classes[neighbour];
      if (lastVoter[classNumber] === descriptor) continue;
      lastVoter[classNumber] = descriptor;
      credit(classNumber, weight * (distances[background] - distances[neighbour]), descriptor);
    }
  }
}
