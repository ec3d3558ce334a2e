import type { AsyncJob, Handle } from './support';

/** Σ a·b, or Σ min(a, b). */
export type Kernel = 'linear' | 'intersection';

/** See native/learn/svm.h. */
export interface SvmProblem {
  samples: Handle<'table'>;
  isGram: boolean;
  classes: Uint32Array;
  classCount: number;
  costs: Float64Array;
  margins: Float64Array;
  tolerance: number;
  seed: number;
}

/** Sums over points x with posteriors q, for each Gaussian. */
export interface Expectation {
  /** Σ q */
  masses: Float64Array;
  /** Σ q(x − μ), for each dimension */
  first: Float64Array;
  /** Σ q(x − μ)², for each dimension */
  second: Float64Array;
  logLikelihood: number;
}

export interface LearnBinding {
  createTable(capacity: number, dimensions: number): Handle<'table'>;
  appendToTable(table: Handle<'table'>, rows: Float32Array): void;
  readTable(table: Handle<'table'>): Float32Array;
  gramMatrix(
    a: Handle<'table'>,
    b: Handle<'table'>,
    kernel: Kernel,
    job: AsyncJob,
  ): Promise<Float32Array>;
  /** The product of `factors`, which has a column for each row of the table, and the table. */
  combineRows(
    table: Handle<'table'>,
    factors: Float32Array,
    job: AsyncJob,
  ): Promise<Handle<'table'>>;
  /** α × y for each class and sample. */
  solveSvm(problem: SvmProblem, job: AsyncJob): Promise<Float32Array>;
  createMixture(
    weights: Float32Array,
    means: Float32Array,
    variances: Float32Array,
  ): Handle<'mixture'>;
  expectation(
    mixture: Handle<'mixture'>,
    points: Handle<'table'>,
    job: AsyncJob,
  ): Promise<Expectation>;
  /** See native/encode/fisher.h. It takes one thread. */
  fisherVector(
    mixture: Handle<'mixture'>,
    points: Float32Array,
    cells: Uint32Array,
    levels: number,
    job: AsyncJob,
  ): Promise<Float32Array>;
}
