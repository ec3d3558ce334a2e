export type { FeatureExtractor, Features } from './features';
export {
  type Explanation,
  type ImageNeighbours,
  loadModel,
  Model,
  type QuerySettings,
} from './model';
export type { LoadModelOptions } from './model-file';
export { mergeBallots, mergeNeighbours } from './nbnn/shards';
export { type Ballot, decide, type Neighbours } from './nbnn/vote';
export type { Prediction, Score } from './prediction';
export type { CallOptions, Progress } from './run';
export type { Settings } from './settings';
export { train, type TrainOptions } from './train';
export type { Skipped } from './training-set';
export type { Shard } from './types';
export { Workspace, type WorkspaceOptions } from './workspace';
