export { type Audit, audit, type AuditOptions, type Suspect } from './audit';
export type { FeatureExtractor, Features, FeaturesOption } from './features';
export {
  type Explanation,
  type ImageNeighbours,
  loadModel,
  Model,
  type QuerySettings,
  type SimilarImage,
} from './model';
export type { LoadModelOptions } from './model-file';
export { mergeClassStatistics, mergeNeighbours } from './nbnn/shards';
export { type ClassStatistics, decide, type Neighbours } from './nbnn/vote';
export type { Prediction, Score } from './prediction';
export type { CallOptions, Progress } from './run';
export type { Settings } from './settings';
export { train, type TrainOptions } from './train';
export type { LabelledImage } from './training-images';
export type { Skipped } from './training-set';
export type { Shard } from './types';
export { Workspace, type WorkspaceOptions } from './workspace';
