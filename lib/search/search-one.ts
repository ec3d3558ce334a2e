import { mix } from '../core/random';
import { runAtOnce } from '../core/steps';
import { native, type Values } from '../native';
import { type Request, requestOf } from './request';
import { copyNumbers, isNativeArray, stageVectors, wrongLength } from './rows';
import { filteredScope, nativeRequest, releaseScope, type Scope, wholeScope } from './scope';
import { freeze, sizeOf, type State } from './state';
import type { Id, SearchOptions, SearchResult, Vector } from './types';

const SHARED_RESULTS = 1024;
const SAMPLED_IDS = 512;

// Allocating a typed array costs as much as a fifth of a small search.
const sharedPairs = new Float64Array(2 * SHARED_RESULTS);
let sharedQuery = new Float64Array(0);

function valuesOf(query: Vector, dimensions: number): Values | Float64Array {
  if (typeof query !== 'object' || query?.length !== dimensions) {
    throw wrongLength('query', dimensions, query);
  }
  if (isNativeArray(query)) return query;
  if (sharedQuery.length !== dimensions) sharedQuery = new Float64Array(dimensions);
  copyNumbers(query, 0, dimensions, sharedQuery, 0);
  return sharedQuery;
}

function searchScope(state: State, scope: Scope, query: Vector, request: Request): SearchResult {
  const values = valuesOf(query, state.config.dimensions);
  const rest = nativeRequest(request, scope);
  // Under a radius, k may be the whole index and the results few.
  const isSmall = request.k <= SHARED_RESULTS || request.radius !== Infinity;
  let pairs = isSmall ? sharedPairs : new Float64Array(2 * request.k);
  const count = native().searchOne(scope.snapshot, values, pairs, ...rest);
  // Staging finds the bad value again, and words the error.
  if (count < 0) runAtOnce(stageVectors(state.snapshot, state.config, [query], 'query'));
  if (2 * count > pairs.length) {
    pairs = new Float64Array(2 * count);
    native().searchOne(scope.snapshot, values, pairs, ...rest);
  }
  const result: SearchResult = { ids: [], distances: [] };
  for (let i = 0; i < count; i++) {
    result.ids.push(state.ids.at(scope.origins ? scope.origins[pairs[2 * i]] : pairs[2 * i]));
    result.distances.push(pairs[2 * i + 1]);
  }
  return result;
}

/** About what share of the vectors pass, from ids spread over the index. */
function passingShare({ slots, removed, ids }: State, passes: (id: Id) => boolean): number {
  let passing = 0;
  for (let i = 0; i < SAMPLED_IDS; i++) {
    const slot = (mix(i) >>> 0) % slots;
    if (!removed.has(slot) && passes(ids.at(slot))) passing++;
  }
  return passing / SAMPLED_IDS;
}

/**
 * Tests only the nearest ids, in ever longer lists, since testing all of them would take far longer
 * than the search. Gives up where too few pass.
 */
function searchThenTest(
  state: State,
  query: Vector,
  k: number,
  options: SearchOptions,
  passes: (id: Id) => boolean,
): SearchResult | undefined {
  for (let fetched = 3 * k + 10; fetched <= sizeOf(state) / 128;) {
    const found = searchScope(state, wholeScope(state), query, requestOf(state, fetched, options));
    const isComplete = found.ids.length < fetched;
    // An approximate list has most of its gaps near its end.
    const trusted = isComplete ? found.ids.length : 0.75 * fetched;
    const result: SearchResult = { ids: [], distances: [] };
    for (let i = 0; i < trusted && result.ids.length < k; i++) {
      if (!passes(found.ids[i])) continue;
      result.ids.push(found.ids[i]);
      result.distances.push(found.distances[i]);
    }
    if (isComplete || result.ids.length === k) return result;
    // Where none of the nearest pass, only a sample can tell whether a longer list is worth its time.
    const share = result.ids.length / fetched || passingShare(state, passes);
    fetched = Math.ceil(Math.max(2 * fetched, (1.6 * k) / share));
  }
  return undefined;
}

export function searchOne(
  current: State,
  query: Vector,
  k: number,
  options: SearchOptions,
): SearchResult {
  const request = requestOf(current, k, options);
  const { filter } = options;
  if (filter === undefined) return searchScope(current, wholeScope(current), query, request);

  // The filter is the caller's code, and may write to the index.
  const state = freeze(current);
  let scope: Scope | undefined;
  try {
    const early =
      typeof filter === 'function' && searchThenTest(state, query, request.k, options, filter);
    if (early) return early;
    scope = runAtOnce(filteredScope(state, filter, 1, { threads: 1 }));
    return searchScope(state, scope, query, request);
  } finally {
    if (scope) releaseScope(scope);
    native().release(state.snapshot);
  }
}
