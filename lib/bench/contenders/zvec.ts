import { rmSync } from 'node:fs';
import { HNSW_KNOB, hnswLinks, type IndexJob } from '../contender';
import { countOf, rowOf, type Rows } from '../rows';
import { type Call, type Library, requireFrom } from './library';

const PACKAGE = '@zvec/zvec';
const EF_CONSTRUCTION = 128;
const MOST_EF = 2048;
const ROWS_PER_INSERT = 1000;
const FIELD = 'vector';

interface Collection {
  insertSync(documents: object[]): unknown;
  optimizeSync(options: object): void;
  querySync(query: object): { id: string }[];
  query(query: object): Promise<{ id: string }[]>;
  closeSync(): void;
}

interface Zvec extends Record<
  `ZVec${'Data' | 'Index' | 'Metric' | 'Quantize'}Type`,
  Record<string, number>
> {
  ZVecInitialize(options: object): void;
  ZVecCollectionSchema: new (schema: object) => object;
  ZVecCreateAndOpen(path: string, schema: object): Collection;
  ZVecOpen(path: string, options: object): Collection;
}

let loaded: Zvec | undefined;

/** zvec takes its number of threads once for a process. */
function start({ threads }: IndexJob, from: string): Zvec {
  if (loaded) return loaded;
  loaded = requireFrom(from)(PACKAGE) as Zvec;
  loaded.ZVecInitialize({ queryThreads: threads, optimizeThreads: threads });
  return loaded;
}

function floatsOf(rows: Rows, row: number): Float32Array {
  return new Float32Array(rowOf(rows, row));
}

/** HNSW on 8-bit codes, with or without exact re-ranking. Its index is a folder. */
export const zvec: Library = {
  knobs: [{ ...HNSW_KNOB, range: (_, k) => [k, MOST_EF], refines: [0, 1] }],
  requires: PACKAGE,

  build(base, job, from) {
    const zvec = start(job, from);
    const indexParams = {
      indexType: zvec.ZVecIndexType.HNSW,
      metricType: zvec.ZVecMetricType[job.metric.toUpperCase()],
      quantizeType: zvec.ZVecQuantizeType.INT8,
      m: hnswLinks(job),
      efConstruction: EF_CONSTRUCTION,
      useContiguousMemory: true,
    };
    const dataType = zvec.ZVecDataType.VECTOR_FP32;
    const vectors = { name: FIELD, dataType, dimension: job.dimensions, indexParams };
    rmSync(job.indexFile, { recursive: true, force: true });
    const schema = new zvec.ZVecCollectionSchema({ name: 'bench', vectors });
    const collection = zvec.ZVecCreateAndOpen(job.indexFile, schema);
    for (let first = 0; first < job.size; first += ROWS_PER_INSERT) {
      collection.insertSync(
        Array.from({ length: Math.min(ROWS_PER_INSERT, job.size - first) }, (_, i) => ({
          id: `${first + i}`,
          vectors: { [FIELD]: floatsOf(base, first + i) },
        })),
      );
    }
    collection.optimizeSync({ concurrency: job.threads });
    return Promise.resolve(() => collection.closeSync());
  },

  load(job, from) {
    const zvec = start(job, from);
    const collection = zvec.ZVecOpen(job.indexFile, { readOnly: true, enableMMAP: false });
    return Promise.resolve({
      prepare(batches, { effort, refine, k, batch }) {
        const params = { indexType: zvec.ZVecIndexType.HNSW, ef: effort, isUsingRefiner: !!refine };
        const shared = { fieldName: FIELD, topk: k, outputFields: [], params };
        return batches.map((rows): Call => {
          const queries = Array.from({ length: countOf(rows) }, (_, row) => ({
            ...shared,
            vector: floatsOf(rows, row),
          }));
          return (ids, at) => {
            const keep = (found: { id: string }[], row: number): void =>
              found.forEach(({ id }, rank) => (ids[at + row * k + rank] = Number(id)));
            // It has no batch call. Only its promised queries can use more than one thread.
            if (Math.min(job.threads, batch) === 1) {
              return queries.forEach((query, row) => keep(collection.querySync(query), row));
            }
            const asked = queries.map((query) => collection.query(query));
            return Promise.all(asked).then((all) => all.forEach(keep));
          };
        });
      },
      close: () => collection.closeSync(),
    });
  },
};
