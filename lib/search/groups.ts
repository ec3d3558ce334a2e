// `searchGroups`. The Local NBNN update ranks the groups that the queries' neighbours belong to, and
// the addon measures the best of them exactly.
import { NbnnError } from '../core/errors';
import { isTurnOver, nextTurn, runInTurns } from '../core/turns';
import { invalid } from '../core/validate';
import { type AsyncJob, native, type NativeGroupSearch, type Snapshot } from '../native';
import { type Draft, draftQueries } from './draft';
import type { Engine } from './engine';
import { listFiltered } from './filter';
import { nativeId } from './ids';
import { checkSearch, OPTION_NAMES, type Search } from './request';
import { readResult } from './search-one';
import type { GroupResult, GroupSearchOptions, Vectors } from './types';
import { readerOf, SHARED_BYTES } from './values';
import { countRows, valuesOfRows } from './vectors';
import { castVotes, type NeighbourTable } from './votes';

const GROUP_OPTION_NAMES = ['by', ...OPTION_NAMES];
const NO_GROUP = 0;
const LEAST_WIDTH = 10;
const PATIENCE = 6;
const SPARE_CANDIDATES = 10;

/** The groups among the neighbours that have not been measured, the likeliest first. */
function candidatesIn(table: NeighbourTable, groupCount: number, measured: Set<number>): number[] {
  const gains = new Float64Array(groupCount);
  castVotes(table, 'plain', table.width - 1, groupCount, (group, gain) => {
    gains[group] += gain;
  });
  return Array.from(gains.keys())
    .filter((group) => group !== NO_GROUP && !measured.has(group))
    .sort((a, b) => gains[b] - gains[a]);
}

/**
 * Measures candidates until a long stretch of them has brought no result, and takes more neighbours
 * when they run out. Where the votes say little, results keep turning up late, and it resolves to
 * false once a scan is the cheaper way.
 */
async function measureCandidates(
  search: NativeGroupSearch,
  [k, radius]: Search['request'],
  recall: number,
  job: AsyncJob,
): Promise<boolean> {
  const patience = PATIENCE * Math.sqrt(0.05 / Math.max(0.001, 1 - recall));
  const least = Math.ceil(patience * (k + SPARE_CANDIDATES));
  const measured = new Set<number>();
  let wanted = least;
  for (let width = Math.max(LEAST_WIDTH, k); Number.isSafeInteger(width); width *= 3) {
    const table = await native().groupNeighbours(search, width, job);
    if (!table) break;
    const candidates = candidatesIn({ ...table, width }, table.classCount, measured);
    while (measured.size + candidates.length >= wanted) {
      const next = candidates.splice(0, wanted - measured.size);
      for (const group of next) measured.add(group);
      const turns = await native().measureGroups(search, Uint32Array.from(next), job);
      const last = turns.reduce((a, b) => Math.max(a, b), 0);
      const isShort = turns.length < k && radius === Infinity;
      wanted = isShort ? 2 * wanted : Math.ceil(Math.max(1.5, patience) * last);
      if (wanted <= measured.size) return true;
    }
  }
  return false;
}

function readGroups(bytes: Uint8Array, search: Search): GroupResult {
  const reader = readerOf(bytes);
  const result = readResult(reader, search) as GroupResult;
  result.groups = result.ids.map(() => reader.value()!);
  return result;
}

/** A thread would take longer to wake than one query takes. */
function searchAtOnce(
  engine: Engine,
  queries: Vectors,
  by: string,
  search: Search,
): GroupResult | undefined {
  const [k, radius, checks, reach] = search.request;
  const bytes = native().searchGroupsAtOnce(
    engine.source,
    valuesOfRows('queries', queries, engine.config.dimensions, 0, 1),
    nativeId(by) as Uint8Array,
    k,
    radius,
    checks,
    reach,
    search.where,
    undefined,
    search.metadata,
    SHARED_BYTES,
  );
  return bytes && readGroups(bytes, search);
}

async function searchOnThreads(
  engine: Engine,
  snapshot: Snapshot,
  [queries, listed]: [Draft, Draft | undefined],
  by: string,
  search: Search,
): Promise<GroupResult> {
  const { request } = search;
  const handle = native().createGroupSearch(
    snapshot,
    queries.handle,
    nativeId(by) as Uint8Array,
    ...request,
    search.where,
    listed?.handle,
    search.metadata,
  );
  try {
    await engine.job(async (job) => {
      const isDone =
        queries.count > 1 && (await measureCandidates(handle, request, engine.config.recall, job));
      if (!isDone) await native().finishGroupSearch(handle, job);
    }, search.signal);
    return readGroups(native().groupResults(handle, SHARED_BYTES), search);
  } finally {
    native().release(handle);
  }
}

export async function searchGroups(
  engine: Engine,
  vectors: Vectors,
  k: number,
  options: Partial<GroupSearchOptions>,
): Promise<GroupResult> {
  const search = checkSearch(k, options, GROUP_OPTION_NAMES);
  const { by } = options;
  const { filter, signal } = search;
  if (typeof by !== 'string' || by === '') throw invalid('by', 'a metadata key', by);
  const count = countRows('queries', vectors, engine.config.dimensions);
  if (count === 0) {
    throw new NbnnError(
      'INVALID_VECTOR',
      'There are no query vectors: searchGroups needs one or more',
    );
  }
  if (count === 1 && filter === undefined && !engine.isWritePending) {
    const found = searchAtOnce(engine, vectors, by, search);
    if (found && isTurnOver()) await nextTurn();
    if (found) return found;
  }

  const { draft: queries, fill } = draftQueries(engine, vectors);
  const filling = runInTurns(fill, signal);
  // It is awaited in the call's turn, which an abort may forestall.
  filling.catch(() => undefined);
  try {
    return await engine.read(async (snapshot, index) => {
      await filling;
      const listed = await listFiltered({ index, config: engine.config }, snapshot, search);
      return searchOnThreads(engine, snapshot, [queries, listed], by, search);
    }, signal);
  } finally {
    queries.dispose();
  }
}
