// k-means and PCA on the kernels of the index.
import { isFloat32Array, isInt8Array, isUint8Array } from 'node:util/types';
import { NbnnError } from '../core/errors';
import { runInTurns } from '../core/turns';
import { checkInteger, checkOptions, checkSignal } from '../core/validate';
import {
  type AsyncJob,
  type JobOptions,
  native,
  type NativeDraft,
  runJob,
  type Values,
} from '../native';
import { type Config, resolveConfig } from './config';
import { draftQueries } from './draft';
import type { Clusters, KmeansOptions, Vectors } from './types';
import { countRows } from './vectors';

export interface PrincipalAxes {
  mean: Float32Array;
  /** Orthonormal rows, the largest variance first. */
  axes: Float32Array;
  variances: Float32Array;
}

async function cluster(
  vectors: Vectors,
  config: Config,
  options: JobOptions,
  work: (rows: NativeDraft, job: AsyncJob) => Promise<Clusters>,
): Promise<Clusters> {
  const index = native().createIndex(config, 1);
  const { draft, fill } = draftQueries({ index, config }, vectors, 'vectors');
  try {
    await runInTurns(fill, options.signal);
    return await runJob(options, (job) => work(draft.handle, job));
  } finally {
    draft.dispose();
    native().release(index);
  }
}

/** Divides vectors into `k` clusters, off the event loop. The same seed gives the same result. */
export async function kmeans(
  vectors: Vectors,
  k: number,
  options: KmeansOptions,
): Promise<Clusters> {
  const { signal, ...others } = checkOptions('options', options, [
    'dimensions',
    'metric',
    'seed',
    'threads',
    'signal',
  ]);
  const config = resolveConfig(others);
  const count = countRows('vectors', vectors, config.dimensions);
  if (checkInteger('k', k, 1) > count) {
    throw new NbnnError(
      'INVALID_ARGUMENT',
      `There are more clusters than vectors: k is ${k}, for ${count} vectors`,
    );
  }
  return cluster(
    vectors,
    config,
    { threads: config.threads, signal: checkSignal(signal) },
    (rows, job) => native().findClusters(rows, k, config.seed, job),
  );
}

/**
 * Plain Lloyd's algorithm, as the published baselines have it: so many iterations from random
 * rows, on 8-bit codes. No cluster is empty, so there are fewer if the rows have too few values.
 */
export async function lloyd(
  values: Values,
  dimensions: number,
  clusters: number,
  options: JobOptions & { iterations?: number; seed?: number } = {},
): Promise<Clusters> {
  const dtype = isUint8Array(values) ? 'uint8' : isInt8Array(values) ? 'int8' : 'float32';
  const config = resolveConfig({ dimensions, dtype, seed: options.seed });
  const iterations = checkInteger('iterations', options.iterations ?? 10, 1);
  checkInteger('clusters', clusters, 1);
  return cluster(values, config, options, (rows, job) =>
    native().kmeans(rows, clusters, iterations, config.seed, job),
  );
}

/** The first `count` principal axes of the rows. */
export async function principalAxes(
  values: Values,
  dimensions: number,
  count: number,
  options: JobOptions & { seed?: number } = {},
): Promise<PrincipalAxes> {
  checkInteger('the number of rows', countRows('rows', values, dimensions), 1);
  checkInteger('count', count, 1, dimensions);
  const rows = isFloat32Array(values) ? values : new Float32Array(values);
  return runJob(options, (job) =>
    native().principalAxes(rows, dimensions, count, options.seed ?? 0, job),
  );
}
