export { kmeans } from './clustering';
export { pairwiseDistances, simdLevel, squaredDistance } from './kernels';
export type * from './types';
export { VectorIndex } from './vector-index';
