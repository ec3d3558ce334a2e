import type { Steps } from '../core/steps';
import { native, type Snapshot, type Values } from '../native';
import { ARRAY_TYPES, type Config } from './config';
import { IdTable, PAGE_IDS } from './id-table';
import { type Organization, unorganized } from './plan';
import { SlotMask } from './slot-mask';
import type { Id } from './types';

/** An index between two writes. A slot is a vector's position in insertion order. */
export interface State {
  readonly config: Config;
  readonly snapshot: Snapshot;
  readonly slots: number;
  /** May be longer than `slots`: later states share it. */
  readonly ids: IdTable;
  readonly nextId: number;
  /** Slots whose vectors were removed or replaced. They go at the next rebuild. */
  readonly removed: SlotMask;
  readonly organization: Organization;
}

export function emptyState(config: Config): State {
  return {
    config,
    snapshot: native().createSnapshot(config),
    slots: 0,
    ids: new IdTable(),
    nextId: 0,
    removed: new SlotMask(),
    organization: unorganized(config),
  };
}

export function sizeOf(state: State): number {
  return state.slots - state.removed.count;
}

/** −1 if the id is not in the index. */
export function slotOf(state: State, id: Id): number {
  const slot = state.ids.find(id, state.slots);
  return slot < 0 || state.removed.has(slot) ? -1 : slot;
}

/** The slots of the ids that are in the index, ascending and distinct. */
export function* slotsOf(state: State, ids: Id[]): Steps<Uint32Array> {
  if (ids.length > PAGE_IDS) yield* state.ids.prepareLookup();
  const slots = new Uint32Array(ids.length);
  let count = 0;
  let isAscending = true;
  for (let i = 0; i < ids.length; i++) {
    const slot = slotOf(state, ids[i]);
    if (slot >= 0) {
      isAscending &&= count === 0 || slot > slots[count - 1];
      slots[count++] = slot;
    }
    if ((i + 1) % PAGE_IDS === 0) yield;
  }
  const found = slots.subarray(0, count);
  return isAscending ? found : found.sort().filter((slot, i) => i === 0 || slot !== found[i - 1]);
}

export function vectorAt({ config, snapshot }: State, slot: number): Values {
  const vector = new ARRAY_TYPES[config.dtype](config.dimensions);
  native().readVector(snapshot, slot, vector);
  return vector;
}

/** A view that later writes do not change. The caller releases its snapshot. */
export function freeze(state: State): State {
  state.removed.shared = true;
  return { ...state, snapshot: native().retainSnapshot(state.snapshot) };
}
