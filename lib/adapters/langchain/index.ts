// scripts/build-esm.mjs builds this file a second time, so only it may import values of LangChain.
import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Document, type DocumentInterface } from '@langchain/core/documents';
import type { EmbeddingsInterface } from '@langchain/core/embeddings';
import { maximalMarginalRelevance } from '@langchain/core/utils/math';
import {
  type MaxMarginalRelevanceSearchOptions,
  SaveableVectorStore,
} from '@langchain/core/vectorstores';
import { fileError } from '../../core/errors.js';
import { Queue } from '../../core/queue.js';
import { checkPath, invalid } from '../../core/validate.js';
import { openContainer, saveContainer } from '../../storage/index.js';
import { resolveConfig } from '../../search/config.js';
import { exportIndexSync, importIndex } from '../../search/internal.js';
import type { LoadOptions, VectorIndexOptions } from '../../search/types.js';
import { VectorIndex } from '../../search/vector-index.js';
import {
  decodeDocuments,
  type Documents,
  DOCUMENTS_SECTION,
  encodeDocuments,
  type NbnnFilter,
  predicateOf,
} from './documents.js';

export type { NbnnFilter };

/** The options of `VectorIndex`. `metric` defaults to `cosine`, and `dimensions` to the first vector's. */
export type NbnnVectorStoreOptions = Partial<VectorIndexOptions>;

const FILE_NAME = 'store.nbnn';

function checkCount(name: string, list: readonly unknown[], documents: readonly unknown[]): void {
  if (Array.isArray(list) && list.length === documents.length) return;
  throw invalid(name, `${documents.length} of them, one for each document`, list);
}

/** A LangChain vector store that lives in this process, on a `VectorIndex`. */
export class NbnnVectorStore extends SaveableVectorStore {
  declare FilterType: NbnnFilter;

  readonly #options: NbnnVectorStoreOptions;
  readonly #writes = new Queue();
  #documents: Documents = new Map();
  /** Undefined until the dimensions are known. */
  #index?: VectorIndex<string>;

  constructor(embeddings: EmbeddingsInterface, options: NbnnVectorStoreOptions = {}) {
    super(embeddings, options);
    this.#options = { ...options, metric: options.metric ?? 'cosine' };
    // Refuses a wrong option now, before any text has been embedded.
    resolveConfig({ ...this.#options, dimensions: options.dimensions ?? 1 });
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
    return NbnnVectorStore.fromDocuments(documents, embeddings, options);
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

  /** Opens the store that `save` wrote to the directory. */
  static override async load(
    directory: string,
    embeddings: EmbeddingsInterface,
    { mmap, signal, threads }: LoadOptions = {},
  ): Promise<NbnnVectorStore> {
    const path = join(checkPath('directory', directory), FILE_NAME);
    const container = await openContainer(path, 'index', { mmap, signal });
    try {
      const documents = decodeDocuments(container);
      const { store: options } = Object(container.meta) as { store?: NbnnVectorStoreOptions };
      const store = container.interpret(
        () => new NbnnVectorStore(embeddings, { ...options, threads }),
      );
      if (documents.size === 0) return store;
      const index = await importIndex<string>(container, '', container.meta, { threads });
      if (index.size !== documents.size || !index.ids().every((id) => documents.has(id))) {
        throw container.damaged('its documents do not match its vectors');
      }
      store.#index = index;
      store.#documents = documents;
      return store;
    } finally {
      container.dispose();
    }
  }

  /** The number of documents. */
  get size(): number {
    return this.#documents.size;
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
    const entries = documents.map(({ id: own, pageContent, metadata }, at) => {
      const id = options.ids?.[at] ?? own ?? randomUUID();
      if (typeof id !== 'string')
        throw invalid(`the id of document ${at}`, 'a string', id, 'INVALID_ID');
      if (typeof pageContent !== 'string')
        throw invalid(`pageContent of document ${at}`, 'a string', pageContent);
      return { id, pageContent, metadata: { ...metadata } };
    });
    if (entries.length === 0) return [];
    return this.#writes.run(async () => {
      const dimensions = this.#options.dimensions ?? vectors[0].length;
      const index = this.#index ?? new VectorIndex<string>({ ...this.#options, dimensions });
      const ids = await index.add(
        vectors,
        entries.map(({ id }) => id),
      );
      this.#index = index;
      for (const entry of entries) this.#documents.set(entry.id, entry);
      return ids;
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
    if (ids === undefined && typeof filter === 'object' && Object.keys(filter).length === 0) {
      throw invalid('filter', 'at least one condition', filter);
    }
    const passes = predicateOf(filter ?? {});
    await this.#writes.run(async () => {
      const chosen = (ids ?? [...this.#documents.keys()]).filter((id) => this.#passes(id, passes));
      await this.#index?.remove(chosen);
      for (const id of chosen) this.#documents.delete(id);
    });
  }

  /** The documents with these ids, leaving out those that are not in the store. */
  async getByIds(ids: string[]): Promise<Document[]> {
    return ids.flatMap((id) => this.#copyOf(id));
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

  /** Writes one file to the directory, atomically. Metadata is kept as JSON. */
  async save(directory: string): Promise<void> {
    checkPath('directory', directory);
    await this.#writes.run(async () => {
      await mkdir(directory, { recursive: true }).catch((cause: unknown) => {
        throw fileError('create', directory, cause);
      });
      const documents = encodeDocuments(this.#documents);
      const index = this.#index ? exportIndexSync(this.#index, '') : { meta: {}, sections: {} };
      await saveContainer(join(directory, FILE_NAME), 'index', {
        meta: { ...(index.meta as object), store: { ...this.#options, threads: undefined } },
        sections: { ...index.sections, [DOCUMENTS_SECTION]: documents },
      });
    });
  }

  #search(query: number[], k: number, filter?: NbnnFilter): [Document, number][] {
    const passes = filter ? predicateOf(filter) : undefined;
    if (!this.#index) return [];
    const { metric } = this.#index;
    const options = passes && { filter: (id: string) => this.#passes(id, passes) };
    const { ids, distances } = this.#index.search(query, k, options);
    const scores = distances.map((distance) =>
      metric === 'l2' ? 1 / (1 + distance) : 1 - distance,
    );
    return ids.flatMap((id, at) =>
      this.#copyOf(id).map((document): [Document, number] => [document, scores[at]]),
    );
  }

  #passes(id: string, passes: (document: DocumentInterface) => boolean): boolean {
    const document = this.#documents.get(id);
    return document !== undefined && Boolean(passes(document));
  }

  /** Retrievers write into the metadata of what they get, so it is a copy. Empty for an unknown id. */
  #copyOf(id: string): Document[] {
    const document = this.#documents.get(id);
    return document ? [new Document({ ...document, metadata: { ...document.metadata } })] : [];
  }
}
