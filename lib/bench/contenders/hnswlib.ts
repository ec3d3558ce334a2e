import type * as Hnswlib from 'hnswlib-node';
import { HNSW_KNOB, hnswLinks, type IndexJob } from '../contender';
import { countOf, rowOf } from '../rows';
import { type Library, requireFrom } from './library';

const PACKAGE = 'hnswlib-node';
const EF_CONSTRUCTION = 200;

function create({ metric, dimensions }: IndexJob, from: string): Hnswlib.HierarchicalNSW {
  const { HierarchicalNSW } = requireFrom(from)(PACKAGE) as typeof Hnswlib;
  return new HierarchicalNSW(metric, dimensions);
}

/** hnswlib-node has one thread and no batch call, and takes plain arrays. */
export const hnswlib: Library = {
  knobs: [HNSW_KNOB],
  requires: PACKAGE,

  build(base, job, from) {
    const index = create(job, from);
    index.initIndex(job.size, hnswLinks(job), EF_CONSTRUCTION);
    const point = new Array<number>(job.dimensions).fill(0);
    for (let row = 0; row < job.size; row++) {
      rowOf(base, row).forEach((value, i) => (point[i] = value));
      index.addPoint(point, row);
    }
    return Promise.resolve(() => {
      index.writeIndexSync(job.indexFile);
    });
  },

  load(job, from) {
    const index = create(job, from);
    index.readIndexSync(job.indexFile);
    return Promise.resolve({
      prepare(batches, { effort, k }) {
        index.setEf(effort);
        return batches.map((batch) => {
          const points = Array.from({ length: countOf(batch) }, (_, i) => [...rowOf(batch, i)]);
          return (ids, at) => {
            points.forEach((point, i) => {
              ids.set(index.searchKnn(point, k).neighbors, at + i * k);
            });
          };
        });
      },
      close: () => undefined,
    });
  },
};
