// The functions of index.cc and drafts.cc.
import type { Values } from './kernels';
import type { NativeSection, Sections } from './storage';
import type { AsyncJob, Handle, NativeJob, Outcome } from './support';

/** Owns the vectors, ids, metadata and background work of an index. */
export type NativeIndex = Handle<'index'>;

/** An index at one moment. It never changes. */
export type Snapshot = Handle<'snapshot'>;

/** The checked input of a write or a search. The call that uses it takes it. */
export type NativeDraft = Handle<'draft'>;

export interface BadValue {
  position: number;
  /** A value that does not fit, a zero vector, or one that is too large or too small for halves. */
  fault: 0 | 1 | 2 | 3;
}

export interface Format1Index {
  options: object;
  organized: number;
  nextId: number;
  tuning?: { plan: object; size: number; leastReach: Float32Array };
}

export interface IndexBinding {
  createIndex(config: object, threads: number): NativeIndex;
  /** `config` makes an index where there is none. */
  openIndex(
    path: string,
    readOnly: boolean,
    config: object | undefined,
    job: AsyncJob,
  ): Promise<NativeIndex>;
  loadIndex<Job extends NativeJob>(
    sections: Sections,
    prefix: string,
    job: Job,
  ): Outcome<Job, NativeIndex>;
  /** `ids` lists those of the vectors that were not removed. */
  importFormat1<Job extends NativeJob>(
    sections: Sections,
    prefix: string,
    stored: Format1Index,
    ids: NativeDraft,
    job: Job,
  ): Outcome<Job, NativeIndex>;
  exportIndex<Job extends NativeJob>(
    source: NativeIndex | Snapshot,
    job: Job,
  ): Outcome<Job, Record<string, NativeSection>>;
  /** Reports its size to the garbage collector. */
  weighIndex(index: NativeIndex): void;
  snapshot(source: NativeIndex | Snapshot): Snapshot;
  /** If nothing else holds its segments, they are freed off the event loop. */
  releaseSnapshot(snapshot: Snapshot): void;
  indexSize(source: NativeIndex | Snapshot): number;
  indexConfig(index: NativeIndex): object;
  indexStats(source: NativeIndex | Snapshot): object;

  /** `isStored` says that the rows must fit the index's `storage`. */
  createDraft(like: NativeIndex, capacity: number, isStored: boolean): NativeDraft;
  /** Fills `count` rows from `first` on, which are then the last. */
  draftRows(
    draft: NativeDraft,
    first: number,
    count: number,
    values: Values | Float64Array,
  ): BadValue | undefined;
  /** Faults in the memory of the rows yet to be filled: one huge page can take milliseconds. */
  touchDraft(draft: NativeDraft, job: AsyncJob): Promise<void>;
  /** `list` is one of Change::List in native/collection/change.h. */
  draftValues(draft: NativeDraft, list: number, values: Uint8Array, length: number): void;
  draftPositions(draft: NativeDraft, positions: Uint32Array): void;

  isQuickWrite(index: NativeIndex, draft: NativeDraft): boolean;
  /** For each draft: its error or how many vectors it removed or edited, and its first default id. */
  write<Job extends NativeJob>(
    index: NativeIndex,
    drafts: NativeDraft[],
    job: Job,
  ): Outcome<Job, (Error | number)[]>;
  compact(index: NativeIndex, job: AsyncJob): Promise<void>;
  refresh(index: NativeIndex, job: AsyncJob): Promise<void>;
  /** Takes the index. */
  close(index: NativeIndex, job: AsyncJob): Promise<void>;
  /** Leaves `queries` to the caller. With `adopts`, the index becomes the candidate. */
  tryPlan(
    index: NativeIndex,
    plan: object,
    recall: number,
    queries: NativeDraft,
    adopts: boolean,
    job: AsyncJob,
  ): Promise<object>;
}
