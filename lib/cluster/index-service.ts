import {
  type BatchResult,
  type Dtype,
  type Id,
  type LoadOptions,
  type Metric,
  type SearchOptions,
  VectorIndex,
  type Vectors,
  type Where,
} from '../search';
import { fileDigest } from './digest';
import { readShard } from './index-shards';
import type { Service } from './protocol';

/** What a caller learns of a worker's index. */
export interface IndexDescription {
  size: number;
  dimensions: number;
  metric: Metric;
  dtype: Dtype;
  /** True in every shard that was given default ids. */
  hasIdZero: boolean;
}

/** The jobs of a worker that holds an index, or a shard of one. */
export type IndexOperations = {
  describe(): IndexDescription;
  count(where: Where): number;
  search(job: { queries: Vectors; k: number; options: SearchOptions }): Promise<BatchResult>;
};

/** Opens an index file for a worker. */
export async function serveIndex(
  path: string,
  options: LoadOptions,
): Promise<Service<IndexOperations>> {
  const digest = await fileDigest(path, 'index');
  const { family = digest, index = 0, count = 1 } = (await readShard(path)) ?? {};
  const vectors = await VectorIndex.load<Id>(path, options);
  const { size, dimensions, metric, dtype } = vectors;
  return {
    holding: {
      kind: 'index',
      shard: { index, count },
      family: `${family} ${dimensions} ${metric} ${dtype}`,
      digest,
    },
    operations: {
      describe: () => ({ size, dimensions, metric, dtype, hasIdZero: vectors.has(0) }),
      count: (where) => vectors.count(where),
      search: (job) => vectors.searchBatch(job.queries, job.k, job.options),
    },
    dispose: () => vectors.dispose(),
  };
}
