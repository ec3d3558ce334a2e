import type { Assessment } from '../../calibration';
import { sum } from '../../statistics';
import type { NearImage } from '../../types';
import type { Learner, Scorer } from '../types';
import { balancingWeights } from './balance';
import { type Finder, finderOf, loadFinder } from './neighbours';

/** Far less than a vote: of classes with equal votes, the one with the nearer image wins. */
const TIE_BREAK = 1e-9;

/** The training images nearest to an image vote for their classes. */
export const knn: Learner = {
  name: 'knn',
  description: 'the votes of the nearest training images',
  settings: ['knnK', 'weighted'],
  defaults: () => ({ knnK: 10, weighted: true }),

  async train({ vectors, kernel, classes, classCount }, _, run) {
    return voting(await finderOf(vectors, kernel, run), classes, classCount);
  },

  load(stored, kernel, dimensions) {
    const classes = stored.array('knn.classes', Uint32Array, stored.imageClasses?.length);
    if (classes.length === 0 || classes.some((number) => number >= stored.classCount)) {
      throw stored.damaged('the classes of its images are not among its labels');
    }
    const finder = loadFinder(stored, kernel, classes.length, dimensions);
    return voting(finder, classes, stored.classCount);
  },
};

function voting(finder: Finder, classes: Uint32Array, classCount: number): Scorer {
  const balance = balancingWeights(classes);

  /** Each class's share of the votes. */
  const vote = (neighbours: NearImage[], k: number, weighted: boolean): Assessment => {
    // Dudani's weights: 1 for the nearest image, falling to 0 at the first that does not vote.
    const beyond = neighbours[neighbours.length - 1].distance;
    const span = beyond - neighbours[0].distance;
    const votes = new Float64Array(classCount);
    const voters = neighbours.slice(0, k);
    for (const { image, distance } of voters) {
      votes[classes[image]] +=
        balance[image] * (weighted && span > 0 ? (beyond - distance) / span : 1);
    }
    [...new Set(voters.map(({ image }) => classes[image]))].forEach((number, rank) => {
      votes[number] += TIE_BREAK / (rank + 1);
    });
    const total = sum(votes);
    return { scores: votes.map((share) => share / total), unusualness: neighbours[0].distance };
  };

  return {
    table: finder.table,
    async score(queries, { knnK, weighted }, run) {
      const found = await finder.nearest(queries, Math.min(knnK + 1, classes.length), run);
      return found.map((neighbours) => vote(neighbours, knnK, weighted));
    },
    async *holdOut({ vectors }, folds, { knnK, weighted }, run) {
      for (const fold of folds) {
        const isHeldOut = new Set(fold);
        using queries = await vectors.select(fold, run);
        const found = await finder.nearest(
          queries,
          Math.min(knnK + 1 + fold.length, classes.length),
          run,
        );
        yield found.map((neighbours) =>
          vote(
            neighbours.filter(({ image }) => !isHeldOut.has(image)).slice(0, knnK + 1),
            knnK,
            weighted,
          ),
        );
      }
    },
    nearest: finder.nearest,
    save() {
      const { arrays, indexes } = finder.save();
      return { arrays: { ...arrays, 'knn.classes': classes }, indexes };
    },
    dispose: () => finder.dispose(),
  };
}
