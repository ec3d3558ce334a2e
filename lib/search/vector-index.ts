import { Queue } from '../core/queue';
import { runAtOnce, runInTurns } from '../core/turns';
import {
  checkBoolean,
  checkOptions,
  checkPath,
  checkSignal,
  checkThreads,
  invalid,
} from '../core/validate';
import { native } from '../native';
import { decodeContainer, encodeContainer, openContainer, saveContainer } from '../storage';
import { checkChange, draftChange, draftEdit, type InnerChange } from './changes';
import { ARRAY_TYPES, resolveConfig } from './config';
import type { Draft } from './draft';
import { Engine } from './engine';
import { openFolder } from './folder';
import { searchGroups } from './groups';
import { idsIn, nativeId } from './ids';
import { exportEngine, exportEngineSync, importEngine, importEngineSync } from './index-file';
import { knnGraph } from './knn-graph';
import { checkSearch } from './request';
import { BatchSearcher } from './search-batch';
import { readMetadata, searchOne } from './search-one';
import { tune } from './tune';
import type {
  Abortable,
  AddOptions,
  BatchResult,
  Change,
  Dtype,
  GroupResult,
  GroupSearchOptions,
  Id,
  IndexStats,
  KnnGraphOptions,
  LoadOptions,
  Metadata,
  Metric,
  OpenOptions,
  SearchOptions,
  SearchResult,
  TuneOptions,
  TuneResult,
  Vector,
  Vectors,
  VectorIndexOptions,
  Where,
  WithMetadata,
  WriteResult,
} from './types';
import { encodeWhere } from './where';

/** A filter is only ever called with the ids of its own index. */
function ofAnyId(options: object): SearchOptions {
  return options;
}

function signalOf(options: Abortable, ...others: string[]): AbortSignal | undefined {
  return checkSignal(checkOptions('options', options, [...others, 'signal']).signal);
}

/** In a change, `undefined` means that there is nothing to do. Alone, it is a mistake. */
function given<T>(name: string, value: T): T {
  if (value !== undefined) return value;
  throw name === 'ids'
    ? invalid(name, 'a list of ids', value, 'INVALID_ID')
    : invalid(name, 'a plain object', value);
}

/**
 * A nearest-neighbour index. It has no capacity to declare and no training step: it reorganises in
 * the background as it grows, and measures how hard it must search to meet `recall`.
 *
 * Calls that return a promise run off the event loop, and take effect in the order made.
 * Synchronous reads see the last finished write.
 */
export class VectorIndex<I extends Id = number> {
  /** @internal */
  readonly engine: Engine;
  readonly #batches: BatchSearcher;
  readonly #saves = new Queue();

  constructor(options: VectorIndexOptions);
  /** @internal */
  constructor(engine: Engine);
  constructor(source: VectorIndexOptions | Engine) {
    if (source instanceof Engine) {
      this.engine = source;
    } else {
      const config = resolveConfig(source);
      this.engine = new Engine(native().createIndex(config, config.threads), config.threads);
    }
    this.#batches = new BatchSearcher(this.engine);
  }

  /** Opens an index that lives in a folder, or creates it. Every write is on disk when it is done. */
  static async open<I extends Id = number>(
    folder: string,
    options: OpenOptions = {},
  ): Promise<VectorIndex<I>> {
    return new VectorIndex(await openFolder(folder, options));
  }

  /** Opens a saved index. The file describes itself. */
  static async load<I extends Id = number>(
    path: string,
    options: LoadOptions = {},
  ): Promise<VectorIndex<I>> {
    const job = {
      signal: signalOf(options, 'mmap', 'threads'),
      threads: checkThreads(options.threads),
    };
    const container = await openContainer(path, 'index', {
      ...job,
      mmap: checkBoolean('mmap', options.mmap ?? false),
    });
    try {
      return new VectorIndex(await importEngine(container, '', container.meta, job));
    } finally {
      container.dispose();
    }
  }

  /** Opens the bytes of `toBuffer`, or of a saved file. */
  static fromBuffer<I extends Id = number>(
    buffer: Uint8Array,
    options: Pick<LoadOptions, 'threads'> = {},
  ): VectorIndex<I> {
    const threads = checkThreads(checkOptions('options', options, ['threads']).threads);
    const container = decodeContainer(buffer, 'index');
    try {
      return new VectorIndex(importEngineSync(container, '', container.meta, { threads }));
    } finally {
      container.dispose();
    }
  }

  /** The number of vectors. */
  get size(): number {
    return native().indexSize(this.engine.source);
  }

  /** The length of each vector. */
  get dimensions(): number {
    return this.engine.config.dimensions;
  }

  /** How distances are measured. */
  get metric(): Metric {
    return this.engine.config.metric;
  }

  /** The type of the caller's values. */
  get dtype(): Dtype {
    return this.engine.config.dtype;
  }

  /**
   * Adds all of the vectors or, if one is bad, none, and resolves to their ids. An id that exists is
   * replaced. Default ids continue above the largest ever used.
   */
  add(vectors: Vectors, ids?: Iterable<I>, options?: AddOptions): Promise<I[]>;
  /** @internal */
  add(vectors: Draft, ids?: Iterable<I>, options?: AddOptions): Promise<I[]>;
  async add(vectors: Vectors | Draft, ids?: Iterable<I>, options: AddOptions = {}): Promise<I[]> {
    const signal = signalOf(options, 'metadata', 'runs');
    return (
      await this.#write(
        { add: { vectors, ids, metadata: options.metadata, runs: options.runs } },
        signal,
      )
    ).ids;
  }

  /** `add`, at once. It throws while another write is pending. */
  addSync(vectors: Vectors, ids?: Iterable<I>, options?: WithMetadata): I[];
  /** @internal */
  addSync(vectors: Draft, ids?: Iterable<I>, options?: WithMetadata): I[];
  addSync(vectors: Vectors | Draft, ids?: Iterable<I>, options: WithMetadata = {}): I[] {
    const { metadata, runs } = checkOptions('options', options, ['metadata', 'runs']);
    const writing = draftChange(this.engine, { add: { vectors, ids, metadata, runs } });
    const listing = writing.listIds(this.engine.writeAtOnce(writing)[1]);
    if (listing) runAtOnce(listing);
    return writing.ids as I[];
  }

  /** Resolves to how many vectors it removed. Ids that are not in the index are ignored. */
  async remove(ids: I | Iterable<I>, options: Abortable = {}): Promise<number> {
    return (await this.#write({ remove: given('ids', ids) }, signalOf(options))).removed;
  }

  /** `remove`, at once. It throws while another write is pending. */
  removeSync(ids: I | Iterable<I>): number {
    return this.engine.writeAtOnce(draftChange(this.engine, { remove: given('ids', ids) }))[0];
  }

  /** Resolves to how many vectors it removed. A `where` with no condition is refused. */
  async removeWhere(where: Where, options: Abortable = {}): Promise<number> {
    return (await this.#write({ removeWhere: given('where', where) }, signalOf(options))).removed;
  }

  /** Removes and then adds, as one change: no search and no crash sees a part of it. */
  async write(change: Change<I>, options: Abortable = {}): Promise<WriteResult<I>> {
    return this.#write(checkChange(change), signalOf(options));
  }

  /** Replaces the metadata of a vector, and resolves to whether there is one with this id. */
  async setMetadata(id: I, metadata: object, options: Abortable = {}): Promise<boolean> {
    const signal = signalOf(options);
    return (await this.engine.write(draftEdit(this.engine, id, metadata), signal))[0] > 0;
  }

  /** The `k` nearest vectors, or as many as match, nearest first. Ties go by insertion order. */
  search(query: Vector, k: number, options: SearchOptions<I> = {}): SearchResult<I> {
    return searchOne(this.engine, query, checkSearch(k, ofAnyId(options))) as SearchResult<I>;
  }

  /** Searches many queries together, on all threads, which costs far less for each. */
  async searchBatch(
    queries: Vectors,
    k: number,
    options: SearchOptions<I> = {},
  ): Promise<BatchResult<I>> {
    return this.#batches.search(queries, checkSearch(k, ofAnyId(options))) as Promise<
      BatchResult<I>
    >;
  }

  /**
   * The `k` groups that are nearest to a set of query vectors. A group's distance is the sum, over
   * the queries, of the distance to its nearest vector.
   */
  searchGroups(
    queries: Vectors,
    k: number,
    options: GroupSearchOptions<I>,
  ): Promise<GroupResult<I>> {
    return searchGroups(this.engine, queries, k, ofAnyId(options)) as Promise<GroupResult<I>>;
  }

  /** For each of `ids()`, its `k` nearest other vectors. */
  knnGraph(k: number, options: KnnGraphOptions = {}): Promise<BatchResult<I>> {
    return knnGraph(this.engine, k, options) as Promise<BatchResult<I>>;
  }

  /** A copy of the stored vector, or `undefined`. */
  get(id: I): Float32Array | Uint8Array | Int8Array | undefined {
    const vector = new ARRAY_TYPES[this.dtype](this.dimensions);
    return native().readVector(this.engine.source, nativeId(id), vector) ? vector : undefined;
  }

  /** A copy of a vector's metadata, or `undefined` if it has none. */
  getMetadata(id: I): Metadata | undefined {
    return readMetadata(this.engine.source, id);
  }

  /** Whether a vector has this id. */
  has(id: I): boolean {
    return native().hasId(this.engine.source, nativeId(id));
  }

  /** All ids or those that match, in insertion order. A replaced vector counts as inserted anew. */
  ids(where?: Where): I[] {
    const encoded = where === undefined ? undefined : encodeWhere(where);
    return idsIn(native().listIds(this.engine.source, encoded)) as I[];
  }

  /** How many vectors match. */
  count(where?: Where): number {
    return where === undefined
      ? this.size
      : native().countWhere(this.engine.source, encodeWhere(where));
  }

  /** The type in use, its settings and its bytes. */
  stats(): IndexStats {
    const { dimensions, metric, dtype, storage, recall } = this.engine.config;
    return {
      ...native().indexStats(this.engine.source),
      dimensions,
      metric,
      dtype,
      storage,
      recall,
    } as IndexStats;
  }

  /** Times the candidate settings (under `auto`, the types too), and sets the cheapest. */
  async tune(options: TuneOptions = {}): Promise<TuneResult> {
    return tune(this.engine, options);
  }

  /**
   * Builds the vectors anew as one segment, and frees what removed ones took. Searches and writes go
   * on meanwhile.
   */
  async compact(options: Abortable = {}): Promise<void> {
    const signal = signalOf(options);
    await this.engine.afterWrites(
      (index) => this.engine.job((job) => native().compact(index, job), signal),
      signal,
    );
  }

  /** For a reader of a folder: resolves once it has every write that the writer has finished. */
  async refresh(options: Abortable = {}): Promise<void> {
    await this.engine.exclusively((index, job) => native().refresh(index, job), signalOf(options));
  }

  /** Writes one file, atomically: after a crash, the path holds the old file or the new one. */
  async save(path: string, options: Abortable = {}): Promise<void> {
    checkPath('path', path);
    const signal = signalOf(options);
    const exporting = exportEngine(this.engine, '', signal);
    // It is awaited after the earlier saves, so that the last one called is the last one written.
    exporting.catch(() => undefined);
    await this.#saves.run(
      async () => saveContainer(path, 'index', await exporting, signal),
      signal,
    );
  }

  /** The bytes that `save` would write. */
  toBuffer(): Buffer {
    return encodeContainer('index', exportEngineSync(this.engine, ''));
  }

  /** Finishes the calls already made, takes what was removed out of the folder, and lets go of it. */
  async close(): Promise<void> {
    await this.engine.close();
    await this.#saves.run(() => undefined);
  }

  /** Frees the native memory, once the calls already made have finished. Later calls throw. */
  dispose(): void {
    this.engine.dispose();
  }

  /** `dispose`, for `using`. */
  [Symbol.dispose](): void {
    this.dispose();
  }

  /** `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #write(change: InnerChange, signal?: AbortSignal): Promise<WriteResult<I>> {
    const writing = draftChange(this.engine, change);
    const [removed, firstId] = await this.engine.write(writing, signal);
    const listing = writing.listIds(firstId);
    if (listing) await runInTurns(listing);
    return { removed, ids: writing.ids as I[] };
  }
}
