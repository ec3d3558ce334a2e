// scripts/build-esm.mjs builds this file a second time, so only it may import values of LangChain.
import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { Document, type DocumentInterface } from '@langchain/core/documents';
import type { EmbeddingsInterface } from '@langchain/core/embeddings';
import { maximalMarginalRelevance } from '@langchain/core/utils/math';
import {
  type MaxMarginalRelevanceSearchOptions,
  SaveableVectorStore,
} from '@langchain/core/vectorstores';
import { NbnnError } from '../../core/errors.js';
import { invalid } from '../../core/validate.js';
import {
  type LoadOptions,
  type OpenOptions,
  VectorIndex,
  type VectorIndexOptions,
  type Where,
} from '../../search/index.js';
import { checkIndexOptions } from '../indexes.js';
import { WriteOrder } from '../write-order.js';
import { DocumentCache } from './document-cache.js';
import { fieldsOf, recordOf } from './documents.js';
import { loadStore, openStore, saveStore } from './store-file.js';

/**
 * Chooses documents: by a `where` on their metadata, such as `{ lang: { $in: ['de', 'fr'] } }`, or
 * by a function, which is far slower.
 */
export type NbnnFilter = ((document: DocumentInterface) => boolean) | Record<string, unknown>;

/** The options of `VectorIndex`. `metric` defaults to `cosine`, and `dimensions` to the first vector's. */
export type NbnnVectorStoreOptions = Partial<VectorIndexOptions>;

/** What `SemanticSimilarityExampleSelector.fromExamples` hands to the store with its options. */
const SELECTOR_OPTIONS = ['k', 'inputKeys', 'exampleKeys'];

function checkCount(name: string, list: readonly unknown[], documents: readonly unknown[]): void {
  if (Array.isArray(list) && list.length === documents.length) return;
  throw invalid(name, `${documents.length} of them, one for each document`, list);
}

/** A LangChain vector store that lives in this process, on a `VectorIndex`. */
export class NbnnVectorStore extends SaveableVectorStore {
  declare FilterType: NbnnFilter;

  readonly #options: NbnnVectorStoreOptions;
  readonly #writes = new WriteOrder();
  readonly #cache = new DocumentCache();
  /** Undefined until the dimensions are known. */
  #index?: VectorIndex<string>;
  #folder?: string;
  #closed = false;

  constructor(embeddings: EmbeddingsInterface, options: NbnnVectorStoreOptions = {}) {
    super(embeddings, options);
    // Refuses a wrong option now, before any text has been embedded.
    checkIndexOptions(options);
    this.#options = { ...options, metric: options.metric ?? 'cosine' };
  }

  /** A store of the texts. `metadatas` is one object for each text, or one for all. */
  static override fromTexts(
    texts: string[],
    metadatas: object[] | object,
    embeddings: EmbeddingsInterface,
    options?: NbnnVectorStoreOptions,
  ): Promise<NbnnVectorStore> {
    const documents = texts.map((pageContent, at) => ({
      pageContent,
      metadata: (Array.isArray(metadatas) ? metadatas[at] : metadatas) ?? {},
    }));
    const own = Object.entries(options ?? {}).filter(([name]) => !SELECTOR_OPTIONS.includes(name));
    return NbnnVectorStore.fromDocuments(documents, embeddings, Object.fromEntries(own));
  }

  /** A store of the documents. */
  static override async fromDocuments(
    documents: DocumentInterface[],
    embeddings: EmbeddingsInterface,
    options?: NbnnVectorStoreOptions,
  ): Promise<NbnnVectorStore> {
    const store = new NbnnVectorStore(embeddings, options);
    await store.addDocuments(documents);
    return store;
  }

  /**
   * Opens the store in a folder, or starts one there. Each write is on disk when it resolves.
   * Unless `dimensions` is given, a new folder is made, and locked, by the first write.
   */
  static async open(
    folder: string,
    embeddings: EmbeddingsInterface,
    options: OpenOptions = {},
  ): Promise<NbnnVectorStore> {
    const opened = await openStore(folder, options);
    const store = new NbnnVectorStore(embeddings, opened.options);
    store.#folder = resolve(folder);
    store.#index = opened.index;
    const { dimensions } = opened.options;
    if (!opened.index && dimensions !== undefined) await store.#create(dimensions);
    return store;
  }

  /** Reads the store that `save` wrote to the directory. */
  static override async load(
    directory: string,
    embeddings: EmbeddingsInterface,
    loading: LoadOptions = {},
  ): Promise<NbnnVectorStore> {
    const { options, index } = await loadStore(directory, loading);
    const store = new NbnnVectorStore(embeddings, options);
    store.#index = index;
    return store;
  }

  /** The number of documents. */
  get size(): number {
    return this.#current()?.size ?? 0;
  }

  /** The name that LangChain gives the store in traces. */
  _vectorstoreType(): string {
    return 'nbnn';
  }

  /** Embeds the documents, and adds them as `addVectors` does. */
  async addDocuments(
    documents: DocumentInterface[],
    options?: { ids?: string[] },
  ): Promise<string[]> {
    if (documents.length === 0) return [];
    const vectors = await this.embeddings.embedDocuments(
      documents.map(({ pageContent }) => pageContent),
    );
    return this.addVectors(vectors, documents, options);
  }

  /**
   * Adds all of the documents or none, and resolves to their ids: `options.ids`, else each
   * document's own, else new UUIDs. A document whose id is in the store replaces the old one.
   */
  async addVectors(
    vectors: number[][],
    documents: DocumentInterface[],
    options: { ids?: string[] } = {},
  ): Promise<string[]> {
    checkCount('vectors', vectors, documents);
    if (options.ids) checkCount('ids', options.ids, documents);
    const ids = documents.map((document, at) => {
      const id = options.ids?.[at] ?? document.id ?? randomUUID();
      if (typeof id === 'string') return id;
      throw invalid(`the id of document ${at}`, 'a string', id, 'INVALID_ID');
    });
    const metadata = documents.map(recordOf);
    if (ids.length === 0) return [];
    const add = (): Promise<string[]> =>
      this.#cache.during(() => this.#index!.add(vectors, ids, { metadata }), ids);
    if (this.#current()) return this.#writes.together(add);
    return this.#writes.alone(async () => {
      if (!this.#current()) {
        // A first call that is refused must not fix the dimensions.
        const dimensions = this.#options.dimensions ?? vectors[0].length;
        using trial = new VectorIndex<string>({ dimensions, metric: this.#options.metric });
        trial.addSync(vectors.slice(0, 2), ids.slice(0, 2), { metadata: metadata.slice(0, 2) });
        await this.#create(dimensions);
      }
      return add();
    });
  }

  /** Deletes the documents with these ids, or those that pass the filter, or those that do both. */
  override async delete({
    ids,
    filter,
  }: { ids?: string[]; filter?: NbnnFilter } = {}): Promise<void> {
    if (ids === undefined ? !filter : !Array.isArray(ids)) {
      throw invalid('delete', 'an array of ids or a filter', { ids, filter });
    }
    if (!ids && typeof filter === 'object' && Object.keys(filter).length === 0) {
      throw invalid('filter', 'at least one condition', filter);
    }
    const byWhere = !ids && typeof filter !== 'function';
    const remove = async (): Promise<unknown> => {
      const index = this.#current();
      if (!index) return undefined;
      if (byWhere) return this.#cache.during(() => index.removeWhere(filter as Where));
      const chosen = filter ? this.#passing(filter, ids) : ids!;
      return this.#cache.during(() => index.remove(chosen), chosen);
    };
    await (byWhere || !filter ? this.#writes.together(remove) : this.#writes.alone(remove));
  }

  /** The documents with these ids, leaving out those that are not in the store. */
  async getByIds(ids: string[]): Promise<Document[]> {
    const index = this.#current();
    const known = ids.filter((id) => typeof id === 'string' && index?.has(id));
    return known.map((id) => new Document(fieldsOf(id, index!.getMetadata(id))));
  }

  /**
   * The nearest documents that pass the filter, each with a score that is higher for nearer ones:
   * the cosine, the dot product or, under `l2`, 1 / (1 + the squared distance).
   */
  async similaritySearchVectorWithScore(
    query: number[],
    k: number,
    filter?: this['FilterType'],
  ): Promise<[Document, number][]> {
    return this.#search(query, k, filter);
  }

  /** Of the `fetchK` nearest documents, `k` that are near the query and unlike each other. */
  override async maxMarginalRelevanceSearch(
    query: string,
    { k, fetchK = 20, lambda = 0.5, filter }: MaxMarginalRelevanceSearchOptions<this['FilterType']>,
  ): Promise<Document[]> {
    const vector = await this.embeddings.embedQuery(query);
    const nearest = this.#search(vector, Math.max(k, fetchK), filter).map(([document]) => document);
    const vectors = nearest.map(({ id }) => Array.from(this.#index!.get(id!)!));
    return maximalMarginalRelevance(vector, vectors, lambda, k).map((at) => nearest[at]);
  }

  /** Writes one file to the directory, atomically. For a store in a folder, that is a backup. */
  async save(directory: string): Promise<void> {
    await this.#writes.alone(() =>
      saveStore(directory, { options: this.#options, index: this.#current() }),
    );
  }

  /** For a store that was opened with `readOnly`: resolves when it has every finished write. */
  async refresh(): Promise<void> {
    await this.#cache.during(async () => this.#current()?.refresh());
  }

  /** Finishes pending writes, and lets go of the folder or frees the memory. */
  close(): Promise<void> {
    return this.#writes.alone(async () => {
      this.#closed = true;
      await this.#cache.during(async () => this.#index?.close());
    });
  }

  /** `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #current(): VectorIndex<string> | undefined {
    if (this.#closed) throw new NbnnError('DISPOSED', 'The store has been closed');
    return this.#index;
  }

  async #create(dimensions: number): Promise<void> {
    const options = { ...this.#options, dimensions };
    this.#index = this.#folder
      ? await VectorIndex.open(this.#folder, options)
      : new VectorIndex(options);
  }

  #search(query: number[], k: number, filter?: NbnnFilter): [Document, number][] {
    const index = this.#current();
    if (!index) return [];
    const { ids, distances, metadata } = index.search(
      query,
      k,
      typeof filter === 'function'
        ? { filter: this.#testOf(filter), metadata: true }
        : { where: (filter ?? undefined) as Where | undefined, metadata: true },
    );
    const isL2 = index.metric === 'l2';
    return ids.map((id, at) => [
      new Document(fieldsOf(id, metadata![at])),
      isL2 ? 1 / (1 + distances[at]) : 1 - distances[at],
    ]);
  }

  #passing(filter: NbnnFilter, among: string[] | undefined): string[] {
    const index = this.#index!;
    if (typeof filter === 'function') {
      return (among?.filter((id) => index.has(id)) ?? index.ids()).filter(this.#testOf(filter));
    }
    const passing = new Set(index.ids(filter as Where));
    return among!.filter((id) => passing.has(id));
  }

  #testOf(passes: (document: DocumentInterface) => boolean): (id: string) => boolean {
    return (id) => Boolean(passes(this.#cache.get(this.#index!, id)));
  }
}
