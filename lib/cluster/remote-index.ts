import { sum } from '../classify/statistics';
import { checkInteger, checkOptions, checkSignal, invalid } from '../core/validate';
import {
  type BatchResult,
  type Dtype,
  type Id,
  type Metadata,
  type Metric,
  type SearchOptions,
  type SearchResult,
  type Vector,
  VectorIndex,
  type Vectors,
  type Where,
} from '../search';
import { countRows, RowStage } from '../search/internal';
import { Cluster } from './cluster';
import { CLUSTER_OPTION_NAMES, type ClusterOptions } from './connection';
import type { IndexDescription, IndexOperations } from './index-service';
import { mergeRow, sharedId } from './merge-results';

/** The search options of a {@link RemoteIndex}. `checks` counts in each shard. */
export interface RemoteSearchOptions<I extends Id = Id> extends Omit<
  SearchOptions<I>,
  'filter' | 'work'
> {
  /** The ids that may be returned. A function cannot travel to the workers. */
  filter?: Iterable<I>;
}

/** A job holds at most about this many query values, and gives at most as many results. */
const VALUES_PER_JOB = 2 ** 20;
/** A guess at the size of a vector's metadata, which may hold a paragraph. */
const VALUES_PER_METADATA = 256;

/** On the way to a worker, an instance of a class would become a plain object, and then pass. */
function checkWhere(where: Where): void {
  using empty = new VectorIndex({ dimensions: 1 });
  empty.count(where);
}

/** An index that workers hold, whole or in shards. A search is answered by all shards, or fails. */
export class RemoteIndex<I extends Id = number> {
  /** The number of vectors in all shards. */
  readonly size: number;
  /** The length of each vector. */
  readonly dimensions: number;
  /** How distances are measured. */
  readonly metric: Metric;
  /** The type of the stored values. */
  readonly dtype: Dtype;
  readonly #cluster: Cluster<IndexOperations>;

  /** @internal */
  constructor(cluster: Cluster<IndexOperations>, shards: IndexDescription[]) {
    if (shards.filter(({ hasIdZero }) => hasIdZero).length > 1) throw sharedId(0);
    ({ dimensions: this.dimensions, metric: this.metric, dtype: this.dtype } = shards[0]);
    this.size = sum(shards.map(({ size }) => size));
    this.#cluster = cluster;
  }

  /** The `k` nearest vectors, or as many as match, nearest first. */
  async search(
    query: Vector,
    k: number,
    options: RemoteSearchOptions<I> = {},
  ): Promise<SearchResult<I>> {
    const { ids, distances, metadata } = await this.searchBatch([query], k, options);
    return { ids: [...ids], distances: [...distances], ...(metadata && { metadata }) };
  }

  /** Searches many queries together, which costs far less for each. */
  async searchBatch(
    queries: Vectors,
    k: number,
    options: RemoteSearchOptions<I> = {},
  ): Promise<BatchResult<I>> {
    const { signal, filter, ...effort } = checkOptions('options', options, [
      'checks',
      'reach',
      'filter',
      'where',
      'metadata',
      'radius',
      'signal',
    ]);
    if (filter !== undefined && (typeof filter !== 'object' || !filter?.[Symbol.iterator])) {
      throw invalid('filter', 'a list of ids (a function cannot travel to the workers)', filter);
    }
    const wanted = Math.min(k === Infinity ? k : checkInteger('k', k, 0), this.size);
    const count = this.#countChecked(queries);
    if (effort.where !== undefined) checkWhere(effort.where);
    const resultValues = wanted * (effort.metadata ? VALUES_PER_METADATA : 1);
    const perJob = Math.ceil(VALUES_PER_JOB / Math.max(this.dimensions, resultValues));
    const stride = typeof queries[0] === 'number' ? this.dimensions : 1;
    const sent = { ...effort, filter: filter && [...filter] };
    const search = async (first: number, stop: AbortSignal): Promise<SearchResult[]> => {
      const some = (queries as Vector[]).slice(first * stride, (first + perJob) * stride);
      const shards = await this.#cluster.ask(
        'search',
        { queries: some, k: wanted, options: sent },
        stop,
      );
      return Array.from({ length: some.length / stride }, (_, row) =>
        mergeRow(shards, row, wanted),
      );
    };

    const ids: Id[] = [];
    const distances: number[] = [];
    const metadata: (Metadata | undefined)[] = [];
    const offsets = [0];
    const firsts = Array.from({ length: Math.ceil(count / perJob) }, (_, job) => job * perJob);
    for await (const rows of this.#cluster.map(firsts, search, checkSignal(signal))) {
      for (const row of rows) {
        for (const id of row.ids) ids.push(id);
        for (const distance of row.distances) distances.push(distance);
        if (effort.metadata) for (const each of row.metadata!) metadata.push(each);
        offsets.push(ids.length);
      }
    }
    return {
      ids: ids as I[],
      distances: Float64Array.from(distances),
      offsets: Uint32Array.from(offsets),
      ...(effort.metadata && { metadata }),
    };
  }

  /** How many vectors of all shards match. */
  async count(where: Where = {}): Promise<number> {
    checkWhere(where);
    return sum(await this.#cluster.ask('count', where));
  }

  /** Disconnects. The workers go on. */
  dispose(): Promise<void> {
    return this.#cluster.close();
  }

  /** `dispose`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  /** A worker would count a bad row from the start of its job, so the caller checks them first. */
  #countChecked(queries: Vectors): number {
    const { dimensions, metric, dtype } = this;
    const count = countRows('queries', queries, dimensions);
    const checker = new VectorIndex({ dimensions, metric, dtype });
    const stage = new RowStage(checker, count);
    try {
      stage.append(queries, 'queries');
      return count;
    } finally {
      stage.dispose();
      checker.dispose();
    }
  }
}

/** Connects to the workers that hold an index. It fails within `timeout` if any shard has none. */
export async function connectIndex<I extends Id = number>(
  options: ClusterOptions,
): Promise<RemoteIndex<I>> {
  checkOptions('options', options, CLUSTER_OPTION_NAMES);
  return Cluster.join('index', options, async (cluster: Cluster<IndexOperations>) => {
    return new RemoteIndex<I>(cluster, await cluster.ask('describe', undefined));
  });
}
