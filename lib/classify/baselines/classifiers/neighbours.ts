import type { Kernel } from '../../../native';
import { VectorIndex } from '../../../search';
import type { Run } from '../../run';
import type { Learned, NearImage, StoredModel } from '../../types';
import { Table } from '../table';

/**
 * Exact search among the vectors of the training images. A distance is K(a, a) + K(b, b) − 2 K(a, b):
 * the squared Euclidean one or, for intersections, L1.
 */
export interface Finder {
  readonly table?: Table;
  /** At most `k` for each query, nearest first. */
  nearest(queries: Table, k: number, run: Run): Promise<NearImage[][]>;
  save(): Learned;
  dispose(): void;
}

const NAME = 'knn.vectors';

/** An index has no L1 metric, and gains nothing on a few very long vectors. */
function suitsIndex(kernel: Kernel, dimensions: number): boolean {
  return kernel === 'linear' && dimensions <= 4096;
}

/** Prepares to search the vectors. */
export async function finderOf(vectors: Table, kernel: Kernel, run: Run): Promise<Finder> {
  const { dimensions } = vectors;
  if (!suitsIndex(kernel, dimensions)) return scanning(vectors, kernel);
  const index = new VectorIndex<number>({ dimensions, type: 'flat', threads: run.threads });
  await index.add(vectors.toArray(), undefined, { signal: run.signal });
  return indexed(index);
}

/** Reads back what a finder of `count` vectors saved. */
export function loadFinder(
  stored: StoredModel,
  kernel: Kernel,
  count: number,
  dimensions: number,
): Finder {
  if (!suitsIndex(kernel, dimensions)) {
    return scanning(
      Table.of(stored.array(NAME, Float32Array, count * dimensions), dimensions),
      kernel,
    );
  }
  const index = stored.index(NAME, dimensions);
  if (index.size !== count) throw stored.damaged('its images and their classes differ in number');
  return indexed(index);
}

function indexed(index: VectorIndex<number>): Finder {
  return {
    async nearest(queries, k, { signal }) {
      const { ids, distances, offsets } = await index.searchBatch(queries.toArray(), k, { signal });
      return Array.from({ length: queries.count }, (_, query) =>
        Array.from(distances.subarray(offsets[query], offsets[query + 1]), (distance, rank) => ({
          image: ids[offsets[query] + rank],
          distance,
        })),
      );
    },
    save: () => ({ indexes: { [NAME]: index } }),
    dispose: () => index.dispose(),
  };
}

function scanning(table: Table, kernel: Kernel): Finder {
  return {
    table,
    async nearest(queries, k, run) {
      const gram = await queries.gram(table, kernel, run);
      return Array.from({ length: queries.count }, (_, query) => {
        const row = gram.subarray(query * table.count, (query + 1) * table.count);
        return Array.from(row, (value, image) => ({ image, distance: Math.max(0, 2 - 2 * value) }))
          .sort((a, b) => a.distance - b.distance)
          .slice(0, k);
      });
    },
    save: () => ({ arrays: { [NAME]: table.toArray() } }),
    dispose: () => table[Symbol.dispose](),
  };
}
