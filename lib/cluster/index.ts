export type { ClusterOptions } from './connection';
export { type IndexShard, saveShard, splitIndex } from './index-shards';
export { connectIndex, type RemoteIndex, type RemoteSearchOptions } from './remote-index';
export { connectModel, type RemoteModel, type RemoteModelOptions } from './remote-model';
export { type ClusterWorker, startWorker, type WorkerOptions } from './worker';
