// k-means and PCA on the kernels of the index, for the classifiers.
import { runInTurns } from '../core/turns';
import { checkInteger } from '../core/validate';
import { type JobOptions, native, runJob, type Values } from '../native';
import { resolveConfig } from './config';
import { Draft } from './draft';
import { countRows } from './vectors';

export interface Clusters {
  /** Fewer than were asked for, if the rows have too few distinct values. None is empty. */
  centroids: Float32Array;
  assignments: Uint32Array;
}

export interface PrincipalAxes {
  mean: Float32Array;
  /** Orthonormal rows, the largest variance first. */
  axes: Float32Array;
  variances: Float32Array;
}

/** Lloyd's algorithm from random rows. Floats are compared and averaged as 8-bit codes. */
export async function kmeans(
  values: Values,
  dimensions: number,
  clusters: number,
  options: JobOptions & { iterations?: number; seed?: number } = {},
): Promise<Clusters> {
  const dtype =
    values instanceof Uint8Array ? 'uint8' : values instanceof Int8Array ? 'int8' : 'float32';
  const config = resolveConfig({ dimensions, dtype, seed: options.seed });
  const iterations = checkInteger('iterations', options.iterations ?? 10, 1);
  checkInteger('clusters', clusters, 1);
  const index = native().createIndex(config, 1);
  const rows = new Draft({ index, config }, countRows('rows', values, dimensions));
  await runInTurns(rows.rows(values, 'rows'), options.signal);
  return runJob(options, (job) =>
    native().kmeans(rows.handle, clusters, iterations, config.seed, job),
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
  const rows = values instanceof Float32Array ? values : new Float32Array(values);
  return runJob(options, (job) =>
    native().principalAxes(rows, dimensions, count, options.seed ?? 0, job),
  );
}
