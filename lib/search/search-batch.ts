// Batches share each list's memory traffic among their queries, so those that wait together, and
// ask the same of the same vectors, are searched as one.
import { NbnnError } from '../core/errors';
import { inSequence, type Loop, loopOver, runInTurns } from '../core/turns';
import { native, type Sections, type Snapshot } from '../native';
import { MAX_BATCH_RESULTS } from './config';
import { type Draft, draftQueries, fillInTurns } from './draft';
import type { Engine } from './engine';
import { listFiltered } from './filter';
import type { Search } from './request';
import type { BatchResult, Id, Metadata, Vectors } from './types';
import { ValueReader } from './values';

const BYTES_PER_STEP = 2 ** 19;
const VALUES_PER_STEP = 2 ** 10;
const MOST_RESULTS_JOINED = 2 ** 20;

interface Batch {
  queries: Draft;
  listed?: Draft;
  resolve(result: BatchResult): void;
  reject(error: unknown): void;
}

interface Group {
  /** Equal for batches that may be joined. */
  key?: string;
  search: Search;
  /** That of the first batch, which waits for the whole group. */
  snapshot: Snapshot;
  batches: Batch[];
  results: number;
}

/** Copies the results of a group out of native memory, one batch after another. */
export class ResultReader {
  #query = 0;
  readonly #readers = new Map<string, ValueReader>();

  constructor(
    private readonly found: Sections,
    private readonly search: Search,
  ) {}

  async next(queries: number): Promise<BatchResult> {
    const offsets = new Uint32Array(queries + 1);
    await runInTurns(this.#copy('offsets', this.#query, offsets));
    this.#query += queries;
    const first = offsets[0];
    const count = offsets[queries] - first;
    const areTexts = native().lengthOfSection(this.found, 'are-texts') > 0;
    const ids = areTexts ? new Array<Id>(count) : new Float64Array(count);
    const result: BatchResult = { ids, distances: new Float64Array(count), offsets };
    if (this.search.metadata) result.metadata = new Array<Metadata>(count);
    if (first > 0) offsets.forEach((offset, i) => (offsets[i] = offset - first));
    await runInTurns(
      inSequence([
        () => this.#copy('distances', first, result.distances),
        () => (Array.isArray(ids) ? this.#decode('texts', ids) : this.#copy('numbers', first, ids)),
        () => result.metadata && this.#decode('metadata', result.metadata),
      ]),
    );
    if (this.search.work) {
      const work = new Float64Array(3);
      native().copyFromSection(this.found, 'work', 0, work);
      result.work = { examined: work[0], reranked: work[1], scans: work[2] };
    }
    return result;
  }

  #copy(name: string, first: number, target: Uint8Array | Uint32Array | Float64Array): Loop {
    const size = target.BYTES_PER_ELEMENT;
    return loopOver(target.length, BYTES_PER_STEP / size, (from, to) =>
      native().copyFromSection(
        this.found,
        name,
        (first + from) * size,
        to - from === target.length ? target : target.subarray(from, to),
      ),
    );
  }

  #decode(name: string, target: unknown[]): Loop {
    const known = this.#readers.get(name);
    const bytes = Buffer.allocUnsafe(known ? 0 : native().lengthOfSection(this.found, name));
    const reader = known ?? new ValueReader(bytes);
    this.#readers.set(name, reader);
    return inSequence([
      () => this.#copy(name, 0, bytes),
      () =>
        loopOver(target.length, VALUES_PER_STEP, (first, end) => {
          for (let i = first; i < end; i++) target[i] = reader.value();
        }),
    ]);
  }
}

export class BatchSearcher {
  readonly #waiting: Group[] = [];
  #running = 0;

  constructor(private readonly engine: Engine) {}

  async search(vectors: Vectors, search: Search): Promise<BatchResult> {
    const { engine } = this;
    const drafting = draftQueries(engine, vectors);
    const queries = drafting.draft;
    const { signal } = search;
    const filling = fillInTurns(drafting, signal);
    // An abort may come before this is awaited, and must leave no unhandled rejection.
    filling?.catch(() => undefined);
    try {
      return await engine.read(async (snapshot, index) => {
        const { version } = engine;
        const results = this.#checkResults(snapshot, queries.capacity, search);
        await filling;
        const listed = await listFiltered({ index, config: engine.config }, snapshot, search);
        return new Promise((resolve, reject) => {
          const joins = !listed && !search.work && results <= MOST_RESULTS_JOINED;
          const key = joins
            ? [version, ...search.request, search.metadata, search.where?.toString('latin1')].join()
            : undefined;
          this.#add({
            key,
            search,
            snapshot,
            results,
            batches: [{ queries, listed, resolve, reject }],
          });
        });
      }, signal);
    } finally {
      queries.dispose();
    }
  }

  /** Refuses too many results, and returns the most that there can be. */
  #checkResults(
    snapshot: Snapshot,
    queries: number,
    { request: [wanted, radius] }: Search,
  ): number {
    const k = Math.min(wanted, native().indexSize(snapshot));
    if (radius !== Infinity || queries * k <= MAX_BATCH_RESULTS) return queries * k;
    throw new NbnnError(
      'LIMIT_EXCEEDED',
      `${queries} queries with k = ${k} give more than ${MAX_BATCH_RESULTS} results: split the batch`,
    );
  }

  #add(own: Group): void {
    const group = this.#waiting.findLast(
      ({ key, search }) =>
        key !== undefined && key === own.key && search.signal === own.search.signal,
    );
    if (group && group.results + own.results <= MOST_RESULTS_JOINED) {
      group.batches.push(...own.batches);
      group.results += own.results;
    } else {
      this.#waiting.push(own);
      // After the other calls of this turn have joined.
      queueMicrotask(() => queueMicrotask(() => this.#startWaiting()));
    }
  }

  #startWaiting(): void {
    while (this.#waiting.length > 0 && this.#running < this.engine.config.threads) {
      this.#running++;
      void this.#run(this.#waiting.shift()!);
    }
  }

  async #run({ search, snapshot, batches }: Group): Promise<void> {
    let found: Sections | undefined;
    try {
      const queries = batches.map((batch) => batch.queries.handle);
      found = await this.engine
        .job(
          (job) =>
            native().searchMany(
              snapshot,
              queries,
              ...search.request,
              search.where,
              batches[0].listed?.handle,
              search.metadata,
              job,
            ),
          search.signal,
        )
        .finally(() => {
          this.#running--;
          this.#startWaiting();
        });
      const reader = new ResultReader(found, search);
      for (const batch of batches) batch.resolve(await reader.next(batch.queries.count));
    } catch (error) {
      for (const batch of batches) batch.reject(error);
    } finally {
      if (found) native().release(found);
    }
  }
}
