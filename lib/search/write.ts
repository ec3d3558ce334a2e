// Adding and removing. Each makes the next state and leaves the present one as it was.
import { NbnnError } from '../core/errors';
import { type Steps, wait } from '../core/steps';
import { native, type NativeJob, type Snapshot } from '../native';
import { calibrate } from './calibration';
import { MAX_VECTORS } from './config';
import { PAGE_IDS } from './id-table';
import { mixedIds, readIds } from './ids';
import {
  chooseAction,
  choosePlan,
  EXACT,
  fallbackPlan,
  needsCalibration,
  type Plan,
  tuningFor,
} from './plan';
import { RowStage, stageVectors } from './rows';
import { SlotMask } from './slot-mask';
import { sizeOf, slotsOf, type State } from './state';
import type { Id, Vectors } from './types';

/** Appending so few values takes less time than handing them to another thread. */
const MOST_VALUES_INLINE = 2 ** 14;
const INLINE: NativeJob = { threads: 1 };

/** Publishes a state. It takes over the state's snapshot handle. */
export type Commit = (next: State) => void;

/** Runs `steps`, and frees `snapshot` if they fail. */
function* guarding<T>(snapshot: Snapshot, steps: Steps<T>): Steps<T> {
  try {
    return yield* steps;
  } catch (error) {
    native().release(snapshot);
    throw error;
  }
}

/** Builds anew from the vectors of `state` and `added`, where `state` already counts the latter. */
export function* build(state: State, plan: Plan, job: NativeJob, added?: RowStage): Steps<State> {
  const { config, removed, organization } = state;
  const slots = sizeOf(state);
  const ids = removed.count > 0 ? yield* state.ids.without(removed) : state.ids;
  const stage = added ?? new RowStage({ like: state.snapshot, shape: config }, 0);
  try {
    const snapshot = yield* wait(
      native().rebuild(
        state.snapshot,
        stage.finish(),
        removed.bits,
        { ...plan, seed: config.seed },
        job,
      ),
    );
    const tuning = tuningFor(slots, organization.tuning);
    return {
      ...state,
      snapshot,
      slots,
      ids,
      removed: new SlotMask(),
      organization: {
        plan,
        built: slots,
        organized: slots,
        calibration: EXACT,
        calibrated: 0,
        tuning,
      },
    };
  } finally {
    stage.dispose();
  }
}

function* calibrated(state: State, job: NativeJob): Steps<State> {
  if (!needsCalibration(state.organization, state.slots)) return state;
  const calibration = yield* guarding(state.snapshot, calibrate(state, job));
  return {
    ...state,
    organization: { ...state.organization, calibration, calibrated: state.slots },
  };
}

function* rebuilt(state: State, added: RowStage, job: NativeJob): Steps<State> {
  const { config, organization } = state;
  const plan = choosePlan(config, sizeOf(state), tuningFor(sizeOf(state), organization.tuning));
  let next = yield* calibrated(yield* build(state, plan, job, added), job);
  for (let simpler; (simpler = fallbackPlan(config, next.organization));) {
    const failed = next;
    try {
      next = yield* calibrated(yield* build(failed, simpler, job), job);
    } finally {
      native().release(failed.snapshot);
    }
  }
  return next;
}

/** `dropped` are distinct slots that hold a vector so far. */
function* change(
  state: State,
  added: RowStage,
  dropped: ArrayLike<number>,
  job: NativeJob,
  commit: Commit,
): Steps<void> {
  const { config, organization, removed } = state;
  const slots = state.slots + added.count;
  const action = chooseAction(config, organization, slots, removed.count + dropped.length);
  if (action === 'append') {
    const where = added.count * config.dimensions <= MOST_VALUES_INLINE ? INLINE : job;
    const snapshot = yield* wait(native().appendRows(state.snapshot, added.finish(), where));
    // Nothing can come between this and the commit, so the mask may change in place.
    const mask = removed.shared && dropped.length > 0 ? removed.copy() : removed;
    return commit({ ...state, snapshot, slots, removed: mask.addAll(dropped) });
  }
  const pending = { ...state, slots, removed: removed.copy().addAll(dropped) };
  if (action === 'rebuild') return commit(yield* rebuilt(pending, added, job));
  const snapshot = yield* wait(native().mergeRows(state.snapshot, added.finish(), job));
  const merged = { ...pending, snapshot, organization: { ...organization, organized: slots } };
  commit(yield* calibrated(merged, job));
}

function* pushGivenIds({ ids, nextId }: State, given: Id[]): Steps<number> {
  for (let row = 0; row < given.length; row++) {
    const id = given[row];
    if (ids.kind !== undefined && typeof id !== ids.kind) throw mixedIds(row, id, ids.kind);
    if (typeof id === 'number' && id >= nextId) nextId = id + 1;
    ids.push(id);
    if ((row + 1) % PAGE_IDS === 0) yield;
  }
  return nextId;
}

function pushDefaultIds({ ids, nextId }: State, count: number): number {
  if (ids.kind === 'string') {
    throw new NbnnError('INVALID_ID', 'This index has string ids, so add() must be given ids');
  }
  if (count - 1 > Number.MAX_SAFE_INTEGER - nextId) {
    throw new NbnnError('INVALID_ID', `No safe integers are left from ${nextId} on: give ids`);
  }
  ids.pushRange(nextId, count);
  return nextId + count;
}

function* rangeOf(first: number, count: number): Steps<number[]> {
  const range = new Array<number>(count);
  for (let i = 0; i < count; i++) {
    range[i] = first + i;
    if ((i + 1) % (64 * PAGE_IDS) === 0) yield;
  }
  return range;
}

/** A RowStage is used up, and its default ids are not listed: there may be many millions. */
export function* add(
  state: State,
  vectors: Vectors | RowStage,
  ids: unknown,
  job: NativeJob,
  commit: Commit,
): Steps<Id[]> {
  const isStaged = vectors instanceof RowStage;
  const stage = isStaged
    ? vectors
    : yield* stageVectors(state.snapshot, state.config, vectors, 'vectors');
  const rollBack = state.ids.checkpoint();
  try {
    const { count } = stage;
    const given = ids === undefined ? undefined : yield* readIds('ids', ids);
    if (given && given.length !== count) {
      throw new NbnnError(
        'INVALID_ID',
        `Expected one id for each of ${count} vectors, but got ${given.length}`,
      );
    }
    if (count === 0) return [];
    if (state.slots + count > MAX_VECTORS) {
      throw new NbnnError('LIMIT_EXCEEDED', `An index holds up to ${MAX_VECTORS} vectors`);
    }
    const result = given ?? (isStaged ? [] : yield* rangeOf(state.nextId, count));
    const nextId = given ? yield* pushGivenIds(state, given) : pushDefaultIds(state, count);
    const replaced = (yield* state.ids.superseded(state.slots)).filter(
      (slot) => !state.removed.has(slot),
    );
    yield* change({ ...state, nextId }, stage, replaced, job, commit);
    return result;
  } catch (error) {
    rollBack();
    throw error;
  } finally {
    stage.dispose();
  }
}

export function* remove(state: State, ids: unknown, job: NativeJob, commit: Commit): Steps<number> {
  const slots = yield* slotsOf(state, yield* readIds('ids', ids));
  if (slots.length === 0) return 0;
  const nothing = new RowStage({ like: state.snapshot, shape: state.config }, 0);
  try {
    yield* change(state, nothing, slots, job, commit);
    return slots.length;
  } finally {
    nothing.dispose();
  }
}
