import { invalid } from '../../core/validate';
import type { SearchOptions } from '../../search/types';
import type { VectorIndex } from '../../search/vector-index';
import { dot } from './spaces';

/** The nearest points, nearest first. */
export interface SearchResult {
  distances: number[];
  neighbors: number[];
}

/** Says whether the point with this label may be returned. */
export type FilterFunction = (label: number) => boolean;

/** hnswlib puts a zero vector at this cosine distance from everything. */
const DISTANCE_OF_ZERO = 1;
/** Half of what a Map and a typed array can hold. */
const MOST_BATCH_POINTS = 2 ** 23;
const MOST_BATCH_VALUES = 2 ** 31;
const NO_VALUES = new Float32Array(0);

/** Checks a point as the index will, and gives its squared length. */
export function checkedSquares(values: Float32Array): number {
  const squares = dot(values, values);
  if (Number.isFinite(squares)) return squares;
  const at = values.findIndex((value) => !Number.isFinite(value));
  throw invalid(
    `value ${at} of the point`,
    'a finite number that fits float32',
    values[at],
    'INVALID_VECTOR',
  );
}

/** The k nearest in hnswlib's order, in which equal distances go by label. */
function ranked({ distances, neighbors }: SearchResult, k: number): SearchResult {
  const order = [...neighbors.keys()]
    .sort((a, b) => distances[a] - distances[b] || neighbors[a] - neighbors[b])
    .slice(0, k);
  return {
    distances: order.map((at) => distances[at]),
    neighbors: order.map((at) => neighbors[at]),
  };
}

/**
 * Labelled points in a `VectorIndex`. The points added between two searches go to it as one batch,
 * which it builds at once. Added singly, they would be scanned until a background build had ended.
 */
export class PointStore {
  /** The row of each label in `#values`. */
  readonly #batch = new Map<number, number>();
  #values = NO_VALUES;
  /** How many labels of the batch are in the index too. */
  #replacing = 0;

  constructor(
    readonly index: VectorIndex,
    /** The labels of zero vectors under `cosine`, which the index does not take. */
    readonly zeros: Set<number> = new Set(),
  ) {}

  get size(): number {
    return this.index.size + this.#batch.size - this.#replacing + this.zeros.size;
  }

  labels(): number[] {
    const indexed = this.index.ids().filter((label) => !this.#batch.has(label));
    return [...indexed, ...this.#batch.keys(), ...this.zeros];
  }

  has(label: number): boolean {
    return this.#batch.has(label) || this.zeros.has(label) || this.index.has(label);
  }

  /** The point as it was given. */
  get(label: number): Float32Array | undefined {
    const { dimensions } = this.index;
    if (this.zeros.has(label)) return new Float32Array(dimensions);
    const row = this.#batch.get(label);
    if (row === undefined) return this.index.get(label) as Float32Array | undefined;
    return this.#values.slice(row * dimensions, (row + 1) * dimensions);
  }

  set(label: number, values: Float32Array): void {
    if (checkedSquares(values) === 0 && this.index.metric === 'cosine') {
      this.delete(label);
      this.zeros.add(label);
      return;
    }
    const row = this.#batch.get(label) ?? this.#newRow(label);
    this.#values.set(values, row * values.length);
    this.zeros.delete(label);
  }

  delete(label: number): void {
    if (this.#batch.has(label)) this.flush();
    if (!this.zeros.delete(label)) this.index.removeSync(label);
  }

  flush(): void {
    if (this.#batch.size === 0) return;
    this.index.addSync(this.#batchValues(), this.#batch.keys());
    this.#clearBatch();
  }

  /** `flush` off the event loop, for a new store that nothing else can reach yet. */
  async build(): Promise<void> {
    await this.index.add(this.#batchValues(), this.#batch.keys());
    this.#clearBatch();
  }

  /** Sees the writes that were flushed. */
  search(
    query: Float32Array,
    k: number,
    effort: SearchOptions<number>,
    filter?: FilterFunction,
  ): SearchResult {
    const passes = filter && ((label: number): boolean => Boolean(filter(label)));
    const isZero = this.index.metric === 'cosine' && query.every((value) => value === 0);
    const found = isZero
      ? { ids: [], distances: [] }
      : this.index.search(query, k, passes ? { ...effort, filter: passes } : effort);
    const result = { distances: found.distances.map(Math.fround), neighbors: found.ids };

    let room = k;
    for (const label of isZero ? this.labels() : this.zeros) {
      if (room === 0) break;
      if (passes?.(label) === false) continue;
      result.neighbors.push(label);
      result.distances.push(DISTANCE_OF_ZERO);
      room--;
    }
    const isStrictlyRising = result.distances.every(
      (distance, at, all) => at === 0 || all[at - 1] < distance,
    );
    return isStrictlyRising && result.neighbors.length <= k ? result : ranked(result, k);
  }

  #batchValues(): Float32Array {
    return this.#values.subarray(0, this.#batch.size * this.index.dimensions);
  }

  #newRow(label: number): number {
    const used = this.#batch.size * this.index.dimensions;
    if (this.#batch.size === MOST_BATCH_POINTS || used >= MOST_BATCH_VALUES) this.flush();
    const row = this.#batch.size;
    if (row * this.index.dimensions === this.#values.length) {
      const larger = new Float32Array(2 * this.#values.length || this.index.dimensions);
      larger.set(this.#values);
      this.#values = larger;
    }
    if (this.index.has(label)) this.#replacing++;
    this.#batch.set(label, row);
    return row;
  }

  #clearBatch(): void {
    this.#batch.clear();
    [this.#values, this.#replacing] = [NO_VALUES, 0];
  }
}
