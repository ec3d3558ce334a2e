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
/** The addon keeps at least so many results, since fewer say too little about those still missing. */
const LEAST_KEPT = 10;
const NEIGHBOURS_PER_RESULT = 200;
const LEAST_WIDTH = 12;
/** At a recall of 0.95, candidates are measured up to this multiple of the last result's turn. */
const PATIENCE = 2.5;
/** Small groups get few votes each and cost little to measure, so more of them are taken at first. */
const VECTORS_PER_TURN = 100;
const MOST_FIRST_ROUNDS = 8;
/** A group that a query did not find is well beyond the background: by about so many mean gains. */
const VOTE_BONUS = 4;

/** The groups among the neighbours that have not been measured, the likeliest first. */
function candidatesIn(table: NeighbourTable, groupCount: number, measured: Set<number>): number[] {
  const gains = new Float64Array(groupCount);
  const votes = new Uint32Array(groupCount);
  let [allGains, allVotes] = [0, 0];
  castVotes(table, 'plain', table.width - 1, groupCount, (group, gain) => {
    gains[group] += gain;
    votes[group]++;
    allGains += gain;
    allVotes++;
  });
  const bonus = allGains > 0 ? (VOTE_BONUS * allGains) / allVotes : 1;
  const candidates: number[] = [];
  for (let group = NO_GROUP + 1; group < groupCount; group++) {
    gains[group] += bonus * votes[group];
    if (!measured.has(group)) candidates.push(group);
  }
  return candidates.sort((a, b) => gains[b] - gains[a]);
}

/**
 * Measures candidates until a long stretch of them has brought no result, and takes more neighbours
 * when they run out. Where the votes say little, results keep turning up late, and it resolves to
 * false once a scan is the cheaper way.
 */
async function measureCandidates(
  search: NativeGroupSearch,
  queries: number,
  k: number,
  recall: number,
  job: AsyncJob,
): Promise<boolean> {
  const kept = Math.max(k, LEAST_KEPT);
  const patience = Math.max(1.2, PATIENCE * (0.05 / Math.max(1e-4, 1 - recall)) ** 0.7);
  const stragglers = Math.floor((kept * (1 - recall)) / 2);
  const measured = new Set<number>();
  let wanted = 0;
  const narrowest = Math.ceil((NEIGHBOURS_PER_RESULT * kept) / Math.max(queries, 16));
  for (let width = Math.max(narrowest, LEAST_WIDTH); Number.isSafeInteger(width); width *= 3) {
    const table = await native().groupNeighbours(search, width, job);
    if (!table) break;
    const rounds = Math.min(MOST_FIRST_ROUNDS, Math.max(3, VECTORS_PER_TURN / table.meanSize));
    wanted ||= Math.ceil(rounds * patience * kept);
    const candidates = candidatesIn({ ...table, width }, table.classCount, measured);
    while (measured.size + candidates.length >= wanted) {
      const next = candidates.splice(0, wanted - measured.size);
      for (const group of next) measured.add(group);
      const turns = await native().measureGroups(search, Uint32Array.from(next), job);
      wanted = Math.ceil(patience * turns.sort().at(-1 - stragglers)!);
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
      const { count } = queries;
      const isDone =
        count > 1 &&
        (await measureCandidates(handle, count, request[0], engine.config.recall, job));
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
  // An abort may come before this is awaited, and must leave no unhandled rejection.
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
