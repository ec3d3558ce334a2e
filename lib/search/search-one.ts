import { runAtOnce } from '../core/turns';
import { native, type NativeDraft, type Snapshot, type Source } from '../native';
import { draftQueries } from './draft';
import type { Engine } from './engine';
import { draftFilter, passingShare } from './filter';
import { nativeId } from './ids';
import type { Search } from './request';
import type { Id, Metadata, SearchResult, Vector } from './types';
import { readerOf, SHARED_BYTES, type ValueReader } from './values';
import { isNativeArray, valuesOfRows, wrongLength } from './vectors';

// An approximate list has most of its gaps near its end.
const TRUSTED_SHARE = 0.75;

function searchIn(
  engine: Engine,
  source: Source,
  query: Vector,
  search: Search,
  listed?: NativeDraft,
): SearchResult {
  const { dimensions } = engine.config;
  if (typeof query !== 'object' || query?.length !== dimensions)
    throw wrongLength('query', dimensions, query);
  const values = isNativeArray(query)
    ? query
    : valuesOfRows('query', [Array.isArray(query) ? query : Array.from(query)], dimensions, 0, 1);
  const [k, radius, checks, reach] = search.request;
  const bytes = native().searchOne(
    source,
    values,
    SHARED_BYTES,
    k,
    radius,
    checks,
    reach,
    search.where,
    listed,
    search.metadata,
  );
  // A draft finds the bad value again, and words the error.
  if (bytes === undefined) runAtOnce(draftQueries(engine, [Array.from(query)], 'query').fill);

  return readResult(readerOf(bytes!), search);
}

export function readResult(reader: ValueReader, search: Search): SearchResult {
  const count = reader.double();
  const areTexts = reader.double() !== 0;
  const work = { examined: reader.double(), reranked: reader.double(), scans: reader.double() };
  const result: SearchResult = { ids: [], distances: [] };
  for (let i = 0; i < count; i++) result.distances.push(reader.double());
  for (let i = 0; i < count; i++)
    result.ids.push(areTexts ? (reader.value() as string) : reader.double());
  if (search.metadata)
    result.metadata = result.ids.map(() => reader.value() as Metadata | undefined);
  if (search.work) result.work = work;
  return result;
}

function kept(found: SearchResult, places: number[]): SearchResult {
  return {
    ...found,
    ids: places.map((at) => found.ids[at]),
    distances: places.map((at) => found.distances[at]),
  };
}

export function readMetadata(source: Source, id: Id): Metadata | undefined {
  const bytes = native().readMetadata(source, nativeId(id), SHARED_BYTES);
  return readerOf(bytes).value() as Metadata | undefined;
}

/**
 * Tests only the nearest ids, in ever longer lists, since testing all of them would take far longer
 * than the search. Gives up where too few pass.
 */
function searchThenTest(
  engine: Engine,
  snapshot: Snapshot,
  query: Vector,
  search: Search,
  passes: (id: Id) => boolean,
): SearchResult | undefined {
  const [k, ...effort] = search.request;
  const most = native().indexSize(snapshot) / 256;
  let share: number | undefined;
  for (let fetched = 3 * k + 10; fetched <= most;) {
    const found = searchIn(engine, snapshot, query, {
      ...search,
      request: [fetched, ...effort],
      metadata: false,
    });
    const isComplete = found.ids.length < fetched;
    const trusted = isComplete ? found.ids.length : TRUSTED_SHARE * fetched;
    const places: number[] = [];
    for (let i = 0; i < trusted && places.length < k; i++) if (passes(found.ids[i])) places.push(i);
    // Where the nearest do not pass, those that do all lie near the end of the list.
    const isTrusted = places.length === k && (k === 0 || places[0] < fetched / 2);
    if (isComplete || isTrusted) return kept(found, places);
    // The few that pass here say less than a sample does, unless the filter shuns these surroundings.
    share = Math.min(
      share ?? passingShare(engine, snapshot, passes),
      (places.length + 2) / trusted,
    );
    // Enough that chance seldom leaves fewer than k.
    fetched = Math.ceil(Math.max(2 * fetched, (k + 2 * Math.sqrt(k)) / share / TRUSTED_SHARE));
  }
  return undefined;
}

export function searchOne(engine: Engine, query: Vector, search: Search): SearchResult {
  const { filter } = search;
  if (filter === undefined) return searchIn(engine, engine.source, query, search);
  // The filter is the caller's code, and may write to the index.
  return engine.atOnce((snapshot) => {
    const early =
      typeof filter === 'function' && searchThenTest(engine, snapshot, query, search, filter);
    if (early && search.metadata)
      early.metadata = early.ids.map((id) => readMetadata(snapshot, id));
    if (early) return early;
    const { draft, fill } = draftFilter(engine, snapshot, filter);
    runAtOnce(fill);
    return searchIn(engine, snapshot, query, search, draft.handle);
  });
}
