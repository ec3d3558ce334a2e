import type { Dtype, Metric } from '../search';
import type { Rows } from './rows';

/** Says which index to build or open. It is plain data, so that it can go to another process. */
export interface IndexJob {
  /** The vectors, as written by `writeVecs`. */
  baseFile: string;
  indexFile: string;
  size: number;
  dimensions: number;
  dtype: Dtype;
  metric: Metric;
  threads: number;
  /** Build settings, in the library's own words. */
  options?: Record<string, string | number | boolean>;
}

export interface BuildCost {
  seconds: number;
  /** Processor time of all threads, which other programs on the machine hardly change. */
  cpuSeconds: number;
  /** How much the resident memory of a fresh process grew by building the index. */
  memoryBytes: number;
}

export interface Setting {
  /** The name of the knob that `effort` sets. Without one, the library's defaults hold. */
  knob?: string;
  effort: number;
  /** Candidates to re-rank exactly, as a multiple of k. */
  refine?: number;
}

export interface SearchJob extends Setting {
  /** The query to start at. The default is 0. */
  first?: number;
  /** How many of the queries to run. */
  count: number;
  k: number;
  /** Queries per call. */
  batch: number;
}

/** The raw result of a search job, which is scored later. */
export interface Run {
  /** k row numbers for each query, with -1 where fewer came back. */
  ids: Int32Array;
  seconds: number;
  cpuSeconds: number;
  /** Seconds that each call took, where the library runs in this process. */
  latencies?: Float64Array;
}

export interface Searcher {
  run(job: SearchJob): Promise<Run>;
  close(): void;
}

/** The setting that buys recall with time. Recall must not fall as it rises. */
export interface Knob {
  name: string;
  start: number;
  integer: boolean;
  range(size: number, k: number): [min: number, max: number];
  /** Values of `refine` to choose from. */
  refines?: number[];
}

/** One index of one library. */
export interface Contender {
  name: string;
  /** The ways to reach a recall, of which the fastest is used. Exact search has none. */
  knobs: Knob[];
  /** Builds the index in a process of its own, and writes it to `job.indexFile`. */
  build(job: IndexJob): Promise<BuildCost>;
  open(job: IndexJob, queries: Rows): Promise<Searcher>;
}

/** The `ef` of every HNSW library. */
export const HNSW_KNOB: Knob = {
  name: 'ef',
  start: 40,
  integer: true,
  range: (size, k) => [k, Math.max(k, Math.min(size, 8192))],
};

/** Links per HNSW node. Embeddings need more than the libraries' default of 16. */
export function hnswLinks({ metric, options }: Pick<IndexJob, 'metric' | 'options'>): number {
  return Number(options?.links ?? (metric === 'l2' ? 16 : 24));
}
