// What a search looks at: the whole index, the index behind a mask, or a copy of a few vectors.
import { type Steps, wait } from '../core/steps';
import { native, type NativeJob, type Request as NativeRequest, type Snapshot } from '../native';
import { MAX_VECTORS } from './config';
import { PAGE_IDS } from './id-table';
import { readIds } from './ids';
import type { Request } from './request';
import { SlotMask } from './slot-mask';
import { sizeOf, slotsOf, type State } from './state';
import type { Id, SearchOptions } from './types';

export interface Scope {
  snapshot: Snapshot;
  hidden: SlotMask;
  visible: number;
  /** Of the index's vectors. */
  visibleShare: number;
  /** For a copy, which the caller releases: the slot in the index of each of its vectors. */
  origins?: Uint32Array;
}

export function wholeScope(state: State): Scope {
  return {
    snapshot: state.snapshot,
    hidden: state.removed,
    visible: sizeOf(state),
    visibleShare: 1,
  };
}

export function releaseScope(scope: Scope): void {
  if (scope.origins) native().release(scope.snapshot);
}

/** A budget of checks counts the vectors that pass the filter. */
export function nativeRequest({ k, radius, checks, reach }: Request, scope: Scope): NativeRequest {
  const budget = scope.origins ? MAX_VECTORS : Math.ceil(checks / scope.visibleShare);
  return [k, radius, budget, reach, scope.hidden.bits, scope.visible];
}

/** Appends the passing slots of one page to the first `count` of `slots`, and returns the new count. */
function testPage(
  { ids, removed, slots: end }: State,
  first: number,
  passes: (id: Id) => boolean,
  slots: Uint32Array,
  count: number,
): number {
  const page = ids.page(first / PAGE_IDS);
  const length = Math.min(PAGE_IDS, end - first);
  for (let i = 0; i < length; i++) {
    if (removed.has(first + i)) continue;
    if (passes(typeof page === 'number' ? page + i : page[i])) slots[count++] = first + i;
  }
  return count;
}

function* passingSlots(state: State, passes: (id: Id) => boolean): Steps<Uint32Array> {
  let slots = new Uint32Array(PAGE_IDS);
  let count = 0;
  for (let first = 0; first < state.slots; first += PAGE_IDS) {
    if (count + PAGE_IDS > slots.length) {
      const longer = new Uint32Array(4 * slots.length);
      longer.set(slots);
      slots = longer;
    }
    count = testPage(state, first, passes, slots, count);
    yield;
  }
  return slots.subarray(0, count);
}

/**
 * Copying costs the same for any number of queries, while a masked search takes longer the fewer
 * vectors pass. The constants are where the two were measured to meet.
 */
function isWorthCopying(passing: number, slots: number, queries: number): boolean {
  const sharing = Math.min(8, Math.sqrt(queries));
  return passing <= sharing * Math.min(16 * Math.sqrt(slots), slots / 16);
}

export function* filteredScope(
  state: State,
  filter: NonNullable<SearchOptions['filter']>,
  queries: number,
  job: NativeJob,
): Steps<Scope> {
  const slots =
    typeof filter === 'function'
      ? yield* passingSlots(state, filter)
      : yield* slotsOf(state, yield* readIds('filter', filter));
  const counts = { visible: slots.length, visibleShare: slots.length / sizeOf(state) };
  if (!isWorthCopying(slots.length, state.slots, queries)) {
    return { snapshot: state.snapshot, hidden: SlotMask.allBut(slots, state.slots), ...counts };
  }

  const hidden = new SlotMask();
  const rows = yield* wait(native().readRows(state.snapshot, slots, job));
  const empty = native().createSnapshot(state.config);
  try {
    // A build fits the codes to the vectors, which one query cannot repay.
    const snapshot = yield* wait(
      queries === 1
        ? native().appendRows(empty, rows, job)
        : native().rebuild(empty, rows, hidden.bits, { type: 'flat', seed: 0 }, job),
    );
    return { snapshot, hidden, ...counts, origins: slots };
  } finally {
    native().release(empty);
    native().release(rows);
  }
}
