// nbnn, zvec and LanceDB behind one face, each in a folder, with an index on every field.
import * as lancedb from '@lancedb/lancedb';
import * as zvec from '@zvec/zvec';
import * as arrow from 'apache-arrow';
import { countOf, dtypeOf, rowOf, type Rows } from '../../lib/bench/rows';
import { type Metric, VectorIndex, type Where } from '../../lib/search';
import { type Fields, type Filter, K, NUMBER_FIELDS, sqlOf, TAG_FIELDS } from './cases';

export interface Content {
  base: Rows;
  metric: Metric;
  fieldsOf(row: number): Fields;
}

export type Search = (query: Float32Array) => number[] | Promise<number[]>;

export interface Opened {
  /** From the least effort to an exact search. */
  searches(filter: Filter): Search[];
  /** A search whose filter is worded anew for each query, where a store remembers filters. */
  unseen?(filter: Filter): Search;
  upsert(row: number, vector: Float32Array, fields: Fields): unknown;
  close(): unknown;
}

export interface Store {
  create(folder: string, content: Content): Promise<void>;
  open(folder: string, metric: Metric): Promise<Opened>;
}

const rowsOf = (base: Rows): number[] => Array.from({ length: countOf(base) }, (_, row) => row);

/** Each `variant` above 0 gives other words for the same filter. */
function whereOf({ tag, range }: Filter, variant: number): Where {
  const where: Where = {};
  if (tag) where[tag.field] = { $in: variant && !range ? [...tag.among, `${variant}`] : tag.among };
  if (range) where[range.field] = { $lt: range.below - variant / 2 ** 24 };
  return where;
}

const nbnnStore: Store = {
  async create(folder, { base, metric, fieldsOf }) {
    const options = { dimensions: base.dimensions, dtype: dtypeOf(base), metric };
    await using index = await VectorIndex.open(folder, options);
    await index.add(base.values, undefined, { metadata: rowsOf(base).map(fieldsOf) });
  },

  async open(folder) {
    const index = await VectorIndex.open(folder);
    let variant = 0;
    return {
      searches: (filter) => [(query) => index.search(query, K, { where: whereOf(filter, 0) }).ids],
      unseen: (filter) => (query) =>
        index.search(query, K, { where: whereOf(filter, ++variant) }).ids,
      upsert: (row, vector, fields) => index.add(vector, [row], { metadata: [fields] }),
      close: () => index.dispose(),
    };
  },
};

zvec.ZVecInitialize({ queryThreads: 1 });

const zvecStore: Store = {
  async create(folder, { base, metric, fieldsOf }) {
    const { ZVecDataType: Type, ZVecIndexType: Index } = zvec;
    const field = (name: string, dataType: zvec.ZVecDataType): zvec.ZVecFieldSchema => ({
      name,
      dataType,
      indexParams: { indexType: Index.INVERT, enableRangeOptimization: true },
    });
    const indexParams = {
      indexType: Index.HNSW,
      metricType: metric === 'l2' ? zvec.ZVecMetricType.L2 : zvec.ZVecMetricType.COSINE,
      quantizeType: zvec.ZVecQuantizeType.INT8,
      m: 16,
      efConstruction: 128,
      useContiguousMemory: true,
    };
    const schema = new zvec.ZVecCollectionSchema({
      name: 'bench',
      vectors: {
        name: 'vector',
        dataType: Type.VECTOR_FP32,
        dimension: base.dimensions,
        indexParams,
      },
      fields: [
        ...NUMBER_FIELDS.map((name) => field(name, Type.INT32)),
        ...TAG_FIELDS.map((name) => field(name, Type.STRING)),
      ],
    });
    const collection = zvec.ZVecCreateAndOpen(folder, schema);
    for (const rows = rowsOf(base); rows.length > 0;) {
      collection.insertSync(
        rows.splice(0, 1000).map((row) => ({
          id: `${row}`,
          vectors: { vector: new Float32Array(rowOf(base, row)) },
          fields: fieldsOf(row),
        })),
      );
    }
    await collection.optimize();
    collection.closeSync();
  },

  async open(folder) {
    const collection = zvec.ZVecOpen(folder, { enableMMAP: false });
    const efforts = [
      ...[16, 32, 64, 128].map((ef) => ({ ef })),
      ...[256, 512, 1024, 2048].map((ef) => ({ ef, isUsingRefiner: true })),
      { isLinear: true, isUsingRefiner: true },
    ];
    return {
      searches: (filter) =>
        efforts.map((effort) => {
          const params = { indexType: zvec.ZVecIndexType.HNSW, ...effort };
          const shared = {
            fieldName: 'vector',
            topk: K,
            filter: sqlOf(filter),
            outputFields: [],
            params,
          };
          return (vector) =>
            collection.querySync({ ...shared, vector }).map(({ id }) => Number(id));
        }),
      upsert(row, vector, fields) {
        const { ok, message } = collection.upsertSync({
          id: `${row}`,
          vectors: { vector },
          fields,
        });
        if (!ok) throw new Error(message);
      },
      close: () => collection.closeSync(),
    };
  },
};

const lanceStore: Store = {
  async create(folder, { base, metric, fieldsOf }) {
    const fields = rowsOf(base).map(fieldsOf);
    const child = arrow.makeData({
      type: new arrow.Float32(),
      data: Float32Array.from(base.values),
    });
    const type = new arrow.FixedSizeList(
      base.dimensions,
      new arrow.Field('item', child.type, true),
    );
    const column = (name: string, type: arrow.DataType): [string, arrow.Vector] => [
      name,
      arrow.vectorFromArray(
        fields.map((each) => each[name]),
        type,
      ),
    ];
    const data = new arrow.Table({
      id: arrow.makeVector(Int32Array.from(rowsOf(base))),
      vector: arrow.makeVector(arrow.makeData({ type, length: countOf(base), child })),
      ...Object.fromEntries([
        ...NUMBER_FIELDS.map((name) => column(name, new arrow.Int32())),
        ...TAG_FIELDS.map((name) => column(name, new arrow.Utf8())),
      ]),
    });
    const table = await (await lancedb.connect(folder)).createTable('bench', data);
    await table.createIndex('vector', {
      config: lancedb.Index.ivfRq({ distanceType: metric as 'l2' }),
    });
    for (const name of ['id', ...NUMBER_FIELDS])
      await table.createIndex(name, { config: lancedb.Index.btree() });
    for (const name of TAG_FIELDS)
      await table.createIndex(name, { config: lancedb.Index.bitmap() });
    table.close();
  },

  async open(folder, metric) {
    const table = await (await lancedb.connect(folder)).openTable('bench');
    const efforts: ((query: lancedb.VectorQuery) => lancedb.VectorQuery)[] = [
      ...[
        [1, 1],
        [4, 2],
        [16, 4],
        [64, 8],
      ].map(
        ([probes, refine]) =>
          (query: lancedb.VectorQuery) =>
            query.nprobes(probes).refineFactor(refine),
      ),
      (query) => query.bypassVectorIndex(),
    ];
    // Its commits conflict, so the upserts that wait together are sent as one.
    let waiting: Map<number, Record<string, unknown>> | undefined;
    let last: Promise<unknown> = Promise.resolve();
    const commit = (): Promise<unknown> => {
      const rows = [...waiting!.values()];
      waiting = undefined;
      return table.mergeInsert('id').whenMatchedUpdateAll().whenNotMatchedInsertAll().execute(rows);
    };
    return {
      searches: (filter) =>
        efforts.map((effort) => async (vector) => {
          const query = table
            .vectorSearch(vector)
            .distanceType(metric as 'l2')
            .where(sqlOf(filter));
          const found = await effort(query.select(['id', '_distance']).limit(K)).toArrow();
          return [...(found.getChild('id') ?? [])];
        }),
      upsert(id, vector, fields) {
        if (!waiting) [waiting, last] = [new Map(), last.then(commit)];
        waiting.set(id, { id, vector: [...vector], ...fields });
        return last;
      },
      close: () => table.close(),
    };
  },
};

export const STORES: Record<string, Store> = {
  nbnn: nbnnStore,
  zvec: zvecStore,
  LanceDB: lanceStore,
};
