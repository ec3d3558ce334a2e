// The functions of search.cc and clustering.cc. Bytes hold values as lib/search/values.ts has them,
// but for numeric ids, which are plain doubles.
import type { NativeDraft, NativeIndex, Snapshot } from './index';
import type { Values } from './kernels';
import type { Sections } from './storage';
import type { AsyncJob } from './support';

export type Source = NativeIndex | Snapshot;

/** With `checks` at 0 and `reach` at −1, the index chooses the effort. */
export type Request = [k: number, radius: number, checks: number, reach: number];

/** An encoded `where`, and a draft that lists the ids or positions that may be returned. */
export type NativeFilter = [where: Uint8Array | undefined, listed: NativeDraft | undefined];

export interface ListedSegment {
  /** It stays the same while the slots keep their ids. */
  serial: number;
  size: number;
  /** A bit for each slot. It may be shorter. */
  removed: Uint8Array;
}

export interface ListedIds {
  count: number;
  areTexts: boolean;
  ids: Uint8Array;
}

/** Where a function takes `shared`, it returns that if the result fits, and else a new array. */
export interface SearchBinding {
  /** `undefined` for a bad query. */
  searchOne(
    source: Source,
    query: Values | Float64Array,
    shared: Uint8Array,
    ...rest: [...Request, ...NativeFilter, withMetadata: boolean]
  ): Uint8Array | undefined;
  /** `offsets`, `distances`, `numbers` or `texts`, `metadata` and `work`, over all the batches. */
  searchMany(
    source: Source,
    batches: NativeDraft[],
    ...rest: [...Request, ...NativeFilter, withMetadata: boolean, job: AsyncJob]
  ): Promise<Sections>;

  hasId(source: Source, id: number | Uint8Array): boolean;
  readVector(source: Source, id: number | Uint8Array, target: Values): boolean;
  readMetadata(source: Source, id: number | Uint8Array, shared: Uint8Array): Uint8Array;
  countWhere(source: Source, where: Uint8Array): number;
  listIds(source: Source, where: Uint8Array | undefined): ListedIds;
  /** A position counts the slots through all the segments of a snapshot, removed ones too. */
  listIdsFrom(snapshot: Snapshot, position: number, count: number): ListedIds;
  listSegments(snapshot: Snapshot): ListedSegment[];

  kmeans(
    rows: NativeDraft,
    clusters: number,
    iterations: number,
    seed: number,
    job: AsyncJob,
  ): Promise<{ centroids: Float32Array; assignments: Uint32Array }>;
  findClusters(
    rows: NativeDraft,
    count: number,
    seed: number,
    job: AsyncJob,
  ): Promise<{ centroids: Float32Array; assignments: Uint32Array }>;
  principalAxes(
    rows: Float32Array,
    dimensions: number,
    count: number,
    seed: number,
    job: AsyncJob,
  ): Promise<{ mean: Float32Array; axes: Float32Array; variances: Float32Array }>;
}
