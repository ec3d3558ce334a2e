import type { Method } from '../types';
import { baseline } from './baseline';
import { knn } from './classifiers/knn';
import { svm } from './classifiers/svm';
import { fisher } from './encodings/fisher';
import { bow, soft, spm } from './encodings/histograms';
import { tiny } from './encodings/tiny';

const ENCODINGS = [tiny, bow, soft, spm, fisher];
const LEARNERS = [knn, svm];

/** Every encoding with every classifier. */
export const baselineMethods: Method[] = ENCODINGS.flatMap((encoding) =>
  LEARNERS.map((learner) => baseline(encoding, learner)),
);
