// The functions of search.cc, snapshot.cc and clustering.cc.
import type { Values } from './kernels';
import type { Region } from './storage';
import type { Handle, NativeJob } from './support';

/** All the vectors of an index at one moment. It never changes. */
export type Snapshot = Handle<'snapshot'>;

/** Checked vectors, in the form that one kind of index stores. */
export type Rows = Handle<'rows'>;

export interface NativeSpace {
  dimensions: number;
  metric: string;
  dtype: string;
}

export interface NativePlan {
  type: string;
  seed: number;
  lists?: number;
  trees?: number;
  leafSize?: number;
  degree?: number;
  spill?: number;
}

export interface BadValue {
  position: number;
  isZeroVector: boolean;
}

export interface Neighbours {
  slots: Uint32Array;
  distances: Float64Array;
  /** How many results each query has. */
  counts: Uint32Array;
  examined: number;
}

/** `checks` is 0 for an adaptive search. `hidden` has a bit for each slot, or is shorter. */
export type Request = [
  k: number,
  radius: number,
  checks: number,
  reach: number,
  hidden: Uint8Array,
  visible: number,
];

type Outcome<T> = T | Promise<T>;

export interface SearchBinding {
  createSnapshot(space: NativeSpace): Snapshot;
  /** Another handle of the same snapshot. */
  retainSnapshot(snapshot: Snapshot): Snapshot;
  /** Points `target` at `source`'s snapshot, and reports its size to the garbage collector. */
  assignSnapshot(target: Snapshot, source: Snapshot): void;
  snapshotBytes(snapshot: Snapshot): number;
  snapshotSize(snapshot: Snapshot): number;
  saveSnapshot(snapshot: Snapshot): Record<string, Region>;
  loadSnapshot(
    space: NativeSpace,
    type: string,
    organized: number,
    sections: Record<string, Region>,
  ): Snapshot;

  createRows(like: Snapshot, count: number): Rows;
  writeRows(
    like: Snapshot,
    rows: Rows,
    first: number,
    values: Values | Float64Array,
  ): BadValue | undefined;
  truncateRows(rows: Rows, count: number): void;
  /** `slots` ascend. */
  readRows(snapshot: Snapshot, slots: Uint32Array, job: NativeJob): Outcome<Rows>;
  readVector(snapshot: Snapshot, slot: number, target: Values): void;

  appendRows(snapshot: Snapshot, rows: Rows, job: NativeJob): Outcome<Snapshot>;
  mergeRows(snapshot: Snapshot, rows: Rows, job: NativeJob): Outcome<Snapshot>;
  rebuild(
    snapshot: Snapshot,
    rows: Rows,
    removed: Uint8Array,
    plan: NativePlan,
    job: NativeJob,
  ): Outcome<Snapshot>;

  /** Writes slot and distance pairs, as many as fit. Returns their number, or −1 for a bad query. */
  searchOne(
    snapshot: Snapshot,
    query: Values | Float64Array,
    pairs: Float64Array,
    ...request: Request
  ): number;
  searchMany(
    snapshot: Snapshot,
    queries: Rows,
    ...rest: [...Request, withoutHidden: boolean, job: NativeJob]
  ): Outcome<Neighbours>;

  kmeans(
    like: Snapshot,
    rows: Rows,
    clusters: number,
    iterations: number,
    seed: number,
    job: NativeJob,
  ): Outcome<{ centroids: Float32Array; assignments: Uint32Array }>;
  principalAxes(
    rows: Float32Array,
    dimensions: number,
    count: number,
    seed: number,
    job: NativeJob,
  ): Outcome<{ mean: Float32Array; axes: Float32Array; variances: Float32Array }>;
}
