// The functions of groups.cc. A result is that of `searchOne`, and then each group's value.
import type { NativeDraft, Snapshot } from './index';
import type { Values } from './kernels';
import type { NativeFilter, Request, Source } from './search';
import type { Sections } from './storage';
import type { AsyncJob, Handle } from './support';

/** One call at a time may use it. */
export type NativeGroupSearch = Handle<'group search'>;

/** The key is an encoded string. */
type GroupRequest = [key: Uint8Array, ...Request, ...NativeFilter, withMetadata: boolean];

export interface GroupsBinding {
  /** For one query. `undefined` if it is bad, or the search is too long for the event loop. */
  searchGroupsAtOnce(
    source: Source,
    query: Values | Float64Array,
    ...rest: [...GroupRequest, shared: Uint8Array]
  ): Uint8Array | undefined;

  createGroupSearch(
    snapshot: Snapshot,
    queries: NativeDraft,
    ...rest: GroupRequest
  ): NativeGroupSearch;
  /** Class 0 is that of the vectors in no group. `undefined` if a scan would cost less. */
  groupNeighbours(
    search: NativeGroupSearch,
    width: number,
    job: AsyncJob,
  ): Promise<
    | { distances: Float64Array; classes: Uint32Array; classCount: number; meanSize: number }
    | undefined
  >;
  /** Resolves to how many groups were measured before each of the results so far. */
  measureGroups(
    search: NativeGroupSearch,
    classes: Uint32Array,
    job: AsyncJob,
  ): Promise<Uint32Array>;
  /** Completes it with no candidates given: for several queries, by a scan. */
  finishGroupSearch(search: NativeGroupSearch, job: AsyncJob): Promise<void>;
  groupResults(search: NativeGroupSearch, shared: Uint8Array): Uint8Array;

  /** The sections of `searchMany`, with each live vector as a query. */
  knnGraph(snapshot: Snapshot, ...rest: [...Request, job: AsyncJob]): Promise<Sections>;
}
