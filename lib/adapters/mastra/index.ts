// scripts/build-esm.mjs builds this file a second time, so only it may import values of Mastra.
import { randomUUID } from 'node:crypto';
import {
  type CreateIndexParams,
  type DeleteIndexParams,
  type DeleteVectorParams,
  type DeleteVectorsParams,
  type DescribeIndexParams,
  type IndexStats,
  MastraVector,
  type QueryResult,
  type QueryVectorParams,
  type UpdateVectorParams,
  type UpsertVectorParams,
} from '@mastra/core/vector';
import { NbnnError } from '../../core/errors.js';
import { checkInteger, checkOneOf, invalid, show } from '../../core/validate.js';
import type { Metric, Where } from '../../search/index.js';
import { WriteOrder } from '../write-order.js';
import { whereOf } from './filter.js';
import { type IndexSettings, NamedIndexes } from './named-indexes.js';

/** Beside these, the options of `VectorIndex` that apply to every index, such as `recall`. */
export interface NbnnVectorOptions extends IndexSettings {
  /** The name by which Mastra knows the store. The default is `nbnn`. */
  id?: string;
  /** Keeps each index, and every write to it, in a folder inside this one. The default is memory. */
  folder?: string;
}

type MastraMetric = NonNullable<IndexStats['metric']>;

const METRICS: Record<MastraMetric, Metric> = {
  cosine: 'cosine',
  euclidean: 'l2',
  dotproduct: 'ip',
};
const METRIC_NAMES = Object.keys(METRICS) as MastraMetric[];

/** Higher is nearer. */
function scoreOf(distance: number, metric: Metric): number {
  return metric === 'l2' ? 1 / (1 + Math.sqrt(distance)) : 1 - distance;
}

/** The filter of a call that changes vectors, which must not mean all of them by accident. */
function narrowWhere(filter: unknown): Where {
  const where = whereOf(filter);
  if (Object.keys(where).length === 0) throw invalid('filter', 'at least one condition', filter);
  return where;
}

function checkExactlyOne(choices: Record<string, unknown>): void {
  if (Object.values(choices).filter((value) => value != null).length === 1) return;
  throw invalid('the call', `either ${Object.keys(choices).join(' or ')}`, choices);
}

function refuseSparse(sparse: unknown): void {
  if (sparse) throw new NbnnError('UNSUPPORTED', 'NbnnVector does not take sparse vectors');
}

/** A Mastra vector store that runs in this process, with a `VectorIndex` for each of its indexes. */
export class NbnnVector extends MastraVector {
  readonly #indexes: NamedIndexes;
  readonly #writes = new WriteOrder();

  constructor({ id = 'nbnn', folder, ...settings }: NbnnVectorOptions = {}) {
    super({ id });
    this.#indexes = new NamedIndexes(folder, settings);
  }

  /** Creates the index, unless it is there with these dimensions. The default metric is `cosine`. */
  async createIndex({ indexName, dimension, metric = 'cosine' }: CreateIndexParams): Promise<void> {
    const wanted = METRICS[checkOneOf('metric', metric, METRIC_NAMES)];
    const index = await this.#indexes.ensure(indexName, dimension, wanted);
    if (index.dimensions !== dimension) {
      const message = `The index ${show(indexName)} has ${index.dimensions} dimensions, not ${show(dimension)}`;
      throw new NbnnError('INVALID_ARGUMENT', message);
    }
    // As for Mastra's own stores, another metric is only a warning.
    if (index.metric !== wanted) await this.validateExistingIndex(indexName, dimension, metric);
  }

  /** The names of the indexes, in alphabetical order. */
  listIndexes(): Promise<string[]> {
    return this.#indexes.names();
  }

  async describeIndex({ indexName }: DescribeIndexParams): Promise<IndexStats> {
    const { dimensions, size, metric } = await this.#indexes.get(indexName);
    const name = METRIC_NAMES.find((each) => METRICS[each] === metric);
    return { dimension: dimensions, count: size, metric: name };
  }

  /** Deletes the index and its folder, if there is one. */
  deleteIndex({ indexName }: DeleteIndexParams): Promise<void> {
    return this.#writes.alone(() => this.#indexes.delete(indexName));
  }

  /** Deletes what passes `deleteFilter`, and adds or replaces the vectors, as one change. */
  async upsert(params: UpsertVectorParams): Promise<string[]> {
    const { indexName, vectors, deleteFilter } = params;
    refuseSparse(params.sparseVectors);
    if (!Array.isArray(vectors)) throw invalid('vectors', 'an array of vectors', vectors);
    const ids = params.ids ?? vectors.map(() => randomUUID());
    const metadata = params.metadata?.length ? params.metadata : undefined;
    const removeWhere = deleteFilter ? narrowWhere(deleteFilter) : undefined;
    await this.#writes.together(async () => {
      const index = await this.#indexes.get(indexName);
      await index.write({ removeWhere, add: { vectors, ids, metadata } });
    });
    return ids;
  }

  /** The nearest vectors that pass the filter. With no vector, any that pass, each with score 0. */
  async query(params: QueryVectorParams): Promise<QueryResult[]> {
    const { indexName, queryVector, topK = 10, filter, includeVector } = params;
    refuseSparse(params.sparseVector);
    checkInteger('topK', topK, 1);
    const index = await this.#indexes.get(indexName);
    const where = filter ? whereOf(filter) : undefined;
    let results: QueryResult[];
    if (queryVector) {
      const { ids, distances, metadata } = index.search(queryVector, topK, {
        where,
        metadata: true,
      });
      results = ids.map((id, at) => ({
        id,
        score: scoreOf(distances[at], index.metric),
        metadata: metadata?.[at] ?? {},
      }));
    } else {
      if (!where) throw invalid('query', 'a queryVector or a filter', params);
      const ids = index.ids(where).slice(0, topK);
      results = ids.map((id) => ({ id, score: 0, metadata: index.getMetadata(id) ?? {} }));
    }
    if (includeVector) for (const each of results) each.vector = Array.from(index.get(each.id)!);
    return results;
  }

  /** Replaces the vector, the metadata or both, of one id or of all that pass the filter. */
  async updateVector({ indexName, id, filter, update }: UpdateVectorParams): Promise<void> {
    checkExactlyOne({ id, filter });
    if (!update?.vector && !update?.metadata)
      throw invalid('update', 'a vector or metadata', update);
    await this.#writes.alone(async () => {
      const index = await this.#indexes.get(indexName);
      if (id !== undefined && !index.has(id)) {
        throw invalid('id', `an id of the index ${show(indexName)}`, id, 'INVALID_ID');
      }
      const ids = id === undefined ? index.ids(narrowWhere(filter)) : [id];
      const vectors = ids.map((each) => update.vector ?? index.get(each)!);
      const metadata = ids.map((each) => update.metadata ?? index.getMetadata(each) ?? {});
      await index.add(vectors, ids, { metadata });
    });
  }

  deleteVector({ indexName, id }: DeleteVectorParams): Promise<void> {
    return this.deleteVectors({ indexName, ids: [id] });
  }

  /** Deletes by ids or by a filter. A filter with no condition is refused. */
  async deleteVectors({ indexName, ids, filter }: DeleteVectorsParams): Promise<void> {
    checkExactlyOne({ ids, filter });
    const change = ids ? { remove: ids } : { removeWhere: narrowWhere(filter) };
    await this.#writes.together(async () => (await this.#indexes.get(indexName)).write(change));
  }

  /** Finishes pending writes, and lets go of the folders or frees the memory. */
  close(): Promise<void> {
    return this.#writes.alone(() => this.#indexes.close());
  }

  /** `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
