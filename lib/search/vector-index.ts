import { runAtOnce, wait } from '../core/steps';
import { checkBoolean, checkOptions, checkPath, checkSignal, checkThreads } from '../core/validate';
import { native } from '../native';
import {
  type Container,
  decodeContainer,
  encodeContainer,
  openContainer,
  releaseContents,
  saveContainer,
} from '../storage';
import { MAX_VECTORS, resolveConfig } from './config';
import { Engine } from './engine';
import { invalidId, isId } from './ids';
import { exportState, importState } from './index-file';
import { requestOf } from './request';
import type { RowStage } from './rows';
import { searchBatch } from './search-batch';
import { searchOne } from './search-one';
import { emptyState, sizeOf, slotOf, type State, vectorAt } from './state';
import { tune } from './tune';
import type {
  Abortable,
  BatchResult,
  Dtype,
  Id,
  IndexStats,
  LoadOptions,
  Metric,
  SearchOptions,
  SearchResult,
  TuneOptions,
  TuneResult,
  Vector,
  Vectors,
  VectorIndexOptions,
} from './types';
import { add, remove } from './write';

/** A filter is only ever called with the ids of its own index. */
function ofAnyId(options: object): SearchOptions {
  return options;
}

function signalOf(options: Abortable): AbortSignal | undefined {
  return checkOptions('options', options, ['signal']).signal;
}

/**
 * A nearest-neighbour index. It has no capacity to declare and no training step: it reorganises as
 * it grows, and measures how hard it must search to meet `recall`.
 *
 * Calls that return a promise run off the event loop, in the order made. Synchronous reads see the
 * last finished write.
 */
export class VectorIndex<I extends Id = number> {
  /** @internal */
  readonly engine: Engine;

  constructor(options: VectorIndexOptions) {
    this.engine = new Engine(emptyState(resolveConfig(options)));
  }

  /** Opens a saved index. The file describes itself. */
  static async load<I extends Id = number>(
    path: string,
    options: LoadOptions = {},
  ): Promise<VectorIndex<I>> {
    const { mmap = false, signal } = checkOptions('options', options, [
      'mmap',
      'threads',
      'signal',
    ]);
    const threads = checkThreads(options.threads);
    const opening = { mmap: checkBoolean('mmap', mmap), signal: checkSignal(signal) };
    return VectorIndex.#from(await openContainer(path, 'index', opening), threads);
  }

  /** Opens the bytes of `toBuffer`, or of a saved file. */
  static fromBuffer<I extends Id = number>(
    buffer: Uint8Array,
    options: Pick<LoadOptions, 'threads'> = {},
  ): VectorIndex<I> {
    const threads = checkThreads(checkOptions('options', options, ['threads']).threads);
    return VectorIndex.#from(decodeContainer(buffer, 'index'), threads);
  }

  /** @internal */
  static fromState<I extends Id>(state: State): VectorIndex<I> {
    const index = new VectorIndex<I>(state.config);
    index.engine.commit(state);
    return index;
  }

  static #from<I extends Id>(container: Container, threads: number): VectorIndex<I> {
    try {
      return VectorIndex.fromState(importState(container, '', container.meta, threads));
    } finally {
      container.dispose();
    }
  }

  /** The number of vectors. */
  get size(): number {
    return sizeOf(this.engine.state);
  }

  /** The length of each vector. */
  get dimensions(): number {
    return this.engine.state.config.dimensions;
  }

  /** How distances are measured. */
  get metric(): Metric {
    return this.engine.state.config.metric;
  }

  /** The type of the stored values. */
  get dtype(): Dtype {
    return this.engine.state.config.dtype;
  }

  /**
   * Adds all of the vectors or, if one is bad, none, and resolves to their ids. An id that exists is
   * replaced. Default ids continue above the largest ever used.
   */
  add(vectors: Vectors, ids?: Iterable<I>, options?: Abortable): Promise<I[]>;
  /** @internal */
  add(vectors: RowStage, ids?: Iterable<I>, options?: Abortable): Promise<I[]>;
  async add(
    vectors: Vectors | RowStage,
    ids?: Iterable<I>,
    options: Abortable = {},
  ): Promise<Id[]> {
    return this.engine.write(
      (state, ...rest) => add(state, vectors, ids, ...rest),
      signalOf(options),
    );
  }

  /** `add`, at once. It throws while another write is pending. */
  addSync(vectors: Vectors, ids?: Iterable<I>): I[];
  /** @internal */
  addSync(vectors: RowStage, ids?: Iterable<I>): I[];
  addSync(vectors: Vectors | RowStage, ids?: Iterable<I>): Id[] {
    return this.engine.writeAtOnce((state, ...rest) => add(state, vectors, ids, ...rest));
  }

  /** Resolves to how many vectors it removed. Ids that are not in the index are ignored. */
  async remove(ids: I | Iterable<I>, options: Abortable = {}): Promise<number> {
    return this.engine.write((state, ...rest) => remove(state, ids, ...rest), signalOf(options));
  }

  /** `remove`, at once. It throws while another write is pending. */
  removeSync(ids: I | Iterable<I>): number {
    return this.engine.writeAtOnce((state, ...rest) => remove(state, ids, ...rest));
  }

  /** The `k` nearest vectors, or as many as match, nearest first. Ties go by insertion order. */
  search(query: Vector, k: number, options: SearchOptions<I> = {}): SearchResult<I> {
    return searchOne(this.engine.state, query, k, ofAnyId(options)) as SearchResult<I>;
  }

  /** Searches many queries together, on all threads, which costs far less for each. */
  async searchBatch(
    queries: Vectors,
    k: number,
    options: SearchOptions<I> = {},
  ): Promise<BatchResult<I>> {
    return this.engine.read(
      (state, job) => searchBatch(state, queries, k, ofAnyId(options), job),
      options?.signal,
    ) as Promise<BatchResult<I>>;
  }

  /** Times the candidate settings (under `auto`, the types too), and sets the cheapest. */
  async tune(options: TuneOptions = {}): Promise<TuneResult> {
    return this.engine.write((state, ...rest) => tune(state, options, ...rest), options?.signal);
  }

  /** A copy of the vector as it was added, or `undefined`. */
  get(id: I): Float32Array | Uint8Array | Int8Array | undefined {
    const slot = this.#slotOf(id);
    return slot < 0 ? undefined : vectorAt(this.engine.state, slot);
  }

  /** Whether a vector has this id. */
  has(id: I): boolean {
    return this.#slotOf(id) >= 0;
  }

  /** All ids, in insertion order. A replaced vector counts as inserted anew. */
  ids(): I[] {
    const { ids, removed, slots } = this.engine.state;
    const all: Id[] = [];
    for (let slot = 0; slot < slots; slot++) if (!removed.has(slot)) all.push(ids.at(slot));
    return all as I[];
  }

  /** The type in use, its settings and its bytes. */
  stats(): IndexStats {
    const { state } = this.engine;
    const { dimensions, metric, dtype, recall } = state.config;
    const { checks, reach } = requestOf(state, 10, {});
    return {
      ...state.organization.plan,
      ...{ dimensions, metric, dtype, size: this.size, removed: state.removed.count, recall },
      ...(checks === 0 ? { reach } : { checks: checks === MAX_VECTORS ? Infinity : checks }),
      bytes: native().snapshotBytes(state.snapshot),
    };
  }

  /** Writes one file, atomically: after a crash, the path holds the old file or the new one. */
  async save(path: string, options: Abortable = {}): Promise<void> {
    checkPath('path', path);
    const signal = signalOf(options);
    await this.engine.read(function* (state) {
      const contents = yield* exportState(state, '');
      const saving = saveContainer(path, 'index', contents, signal);
      // With a result, a late abort cannot report as failed a file that was saved.
      yield* wait(saving.then(() => true).finally(() => releaseContents(contents)));
    }, signal);
  }

  /** The bytes that `save` would write. */
  toBuffer(): Buffer {
    const contents = runAtOnce(exportState(this.engine.state, ''));
    try {
      return encodeContainer('index', contents);
    } finally {
      releaseContents(contents);
    }
  }

  /** Frees the native memory, once the calls already made have finished. Later calls throw. */
  dispose(): void {
    this.engine.dispose();
  }

  /** `dispose`, for `using`. */
  [Symbol.dispose](): void {
    this.dispose();
  }

  #slotOf(id: unknown): number {
    const { state } = this.engine;
    if (!isId(id)) throw invalidId('id', id);
    return slotOf(state, id);
  }
}
