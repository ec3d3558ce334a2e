import { NbnnError } from '../core/errors';
import { type Steps, wait } from '../core/steps';
import { native, type NativeJob } from '../native';
import type { IdTable } from './id-table';
import { requestOf } from './request';
import { countRows, stageVectors } from './rows';
import { filteredScope, nativeRequest, releaseScope, type Scope, wholeScope } from './scope';
import type { State } from './state';
import type { BatchResult, Id, SearchOptions, Vectors } from './types';

export const MAX_BATCH_RESULTS = 2 ** 28;
const IDS_PER_STEP = 2 ** 12;

function fillIds(
  target: Float64Array | Id[],
  ids: IdTable,
  slots: Uint32Array,
  first: number,
): void {
  const end = Math.min(slots.length, first + IDS_PER_STEP);
  if (ids.isIdentity() && target instanceof Float64Array)
    target.set(slots.subarray(first, end), first);
  else for (let i = first; i < end; i++) target[i] = ids.at(slots[i]);
}

function* idsAt(ids: IdTable, slots: Uint32Array): Steps<Float64Array | Id[]> {
  const found =
    ids.kind === 'string' ? new Array<Id>(slots.length) : new Float64Array(slots.length);
  for (let first = 0; first < slots.length; first += IDS_PER_STEP) {
    if (first > 0) yield;
    fillIds(found, ids, slots, first);
  }
  return found;
}

function offsetsOf(counts: Uint32Array): Uint32Array {
  const offsets = new Uint32Array(counts.length + 1);
  for (let i = 0; i < counts.length; i++) offsets[i + 1] = offsets[i] + counts[i];
  return offsets;
}

export function* searchBatch(
  state: State,
  queries: Vectors,
  k: number,
  options: SearchOptions,
  job: NativeJob,
): Steps<BatchResult> {
  const request = requestOf(state, k, options);
  const count = countRows('queries', queries, state.config.dimensions);
  if (request.radius === Infinity && count * request.k > MAX_BATCH_RESULTS) {
    throw new NbnnError(
      'LIMIT_EXCEEDED',
      `${count} queries with k = ${request.k} give more than ${MAX_BATCH_RESULTS} results: split the batch`,
    );
  }
  const stage = yield* stageVectors(state.snapshot, state.config, queries, 'queries');
  let scope: Scope = wholeScope(state);
  try {
    if (options.filter !== undefined)
      scope = yield* filteredScope(state, options.filter, count, job);
    const { slots, distances, counts } = yield* wait(
      native().searchMany(scope.snapshot, stage.rows, ...nativeRequest(request, scope), false, job),
    );
    if (slots.length > IDS_PER_STEP) yield;
    const { origins } = scope;
    const ids = yield* idsAt(state.ids, origins ? slots.map((slot) => origins[slot]) : slots);
    return { ids, distances, offsets: offsetsOf(counts) };
  } finally {
    releaseScope(scope);
    stage.dispose();
  }
}
