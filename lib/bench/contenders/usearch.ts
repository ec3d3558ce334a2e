import { collectGarbage } from '../clock';
import { HNSW_KNOB, hnswLinks, type IndexJob } from '../contender';
import { sliceRows } from '../rows';
import { type Library, requireFrom } from './library';

const PACKAGE = 'usearch';
const EXPANSION_ADD = 128;
const ROWS_PER_ADD = 4096;

interface UsearchIndex {
  add(keys: BigUint64Array, vectors: Float32Array, threads: number): void;
  search(vectors: Float32Array, k: number, threads: number): { keys: BigUint64Array };
  save(path: string): void;
  load(path: string): void;
}

/** The narrowest storage that costs no recall. The 8-bit kinds rescale each vector, which does. */
function quantizationFor({ dtype, metric }: IndexJob): string {
  if (dtype !== 'float32') return 'bf16';
  return metric === 'cosine' ? 'f16' : 'f32';
}

function create(job: IndexJob, from: string, expansion: number): UsearchIndex {
  const { Index } = requireFrom(from)(PACKAGE) as { Index: new (config: object) => UsearchIndex };
  return new Index({
    dimensions: job.dimensions,
    metric: { l2: 'l2sq', cosine: 'cos', ip: 'ip' }[job.metric],
    quantization: quantizationFor(job),
    connectivity: hnswLinks(job),
    expansion_add: EXPANSION_ADD,
    expansion_search: expansion,
  });
}

export const usearch: Library = {
  knobs: [HNSW_KNOB],
  requires: PACKAGE,

  build(base, job, from) {
    const index = create(job, from, HNSW_KNOB.start);
    for (let first = 0; first < job.size; first += ROWS_PER_ADD) {
      const length = Math.min(ROWS_PER_ADD, job.size - first);
      const keys = BigUint64Array.from({ length }, (_, i) => BigInt(first + i));
      index.add(keys, new Float32Array(sliceRows(base, first, first + length).values), job.threads);
    }
    return Promise.resolve(() => {
      index.save(job.indexFile);
    });
  },

  load(job, from) {
    let opened: { effort: number; index: UsearchIndex } | undefined;
    return Promise.resolve({
      async prepare(batches, { effort, k, batch }) {
        // Only the constructor takes the effort, so another effort loads the file anew.
        if (opened?.effort !== effort) {
          opened = { effort, index: create(job, from, effort) };
          await collectGarbage();
          opened.index.load(job.indexFile);
        }
        const { index } = opened;
        const threads = Math.min(job.threads, batch);
        return batches.map(({ values }) => {
          const floats = new Float32Array(values);
          return (ids, at) => {
            const { keys } = index.search(floats, k, threads);
            for (let i = 0; i < keys.length; i++) ids[at + i] = Number(keys[i]);
          };
        });
      },
      close: () => undefined,
    });
  },
};
