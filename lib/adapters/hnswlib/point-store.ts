import { invalid } from '../../core/validate';
import type { SearchOptions } from '../../search/types';
import type { VectorIndex } from '../../search/vector-index';
import { PendingPoints } from './pending-points';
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
/** Half of what the Map that finds them can hold. */
const MOST_PENDING = 2 ** 23;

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
 * Labelled points in a `VectorIndex`. Writes are gathered, and reach it before the next search: one
 * large write costs several times less for each point, and is built at once, not in the background.
 */
export class PointStore {
  readonly #pending: PendingPoints;
  readonly #removed = new Set<number>();

  constructor(
    readonly index: VectorIndex,
    /** The labels of zero vectors under `cosine`, which the index does not take. */
    readonly zeros: Set<number> = new Set(),
  ) {
    this.#pending = new PendingPoints(index.dimensions);
  }

  get size(): number {
    return this.index.size - this.#removed.size + this.#pending.labels.length + this.zeros.size;
  }

  labels(): number[] {
    const indexed = this.index.ids().filter((label) => !this.#removed.has(label));
    return [...indexed, ...this.#pending.labels, ...this.zeros];
  }

  has(label: number): boolean {
    return this.#pending.has(label) || this.zeros.has(label) || this.#isIndexed(label);
  }

  /** The point as it was given. */
  get(label: number): Float32Array | undefined {
    if (this.zeros.has(label)) return new Float32Array(this.index.dimensions);
    return this.#isIndexed(label)
      ? (this.index.get(label) as Float32Array)
      : this.#pending.get(label);
  }

  set(label: number, values: Float32Array): void {
    const isZero = checkedSquares(values) === 0 && this.index.metric === 'cosine';
    this.delete(label);
    if (isZero) this.zeros.add(label);
    else this.#pending.add(label, values);
    if (this.#pending.labels.length === MOST_PENDING) this.flush();
  }

  delete(label: number): void {
    this.#pending.delete(label);
    this.zeros.delete(label);
    if (this.#isIndexed(label)) this.#removed.add(label);
  }

  flush(): void {
    if (this.#removed.size > 0) {
      this.index.removeSync(this.#removed);
      this.#removed.clear();
    }
    if (this.#pending.labels.length > 0) {
      this.index.addSync(this.#pending.stage(this.index), this.#pending.labels);
      this.#pending.clear();
    }
  }

  /** `flush` off the event loop, for a new store that nothing else can reach yet. */
  async build(): Promise<void> {
    if (this.#pending.labels.length === 0) return;
    await this.index.add(this.#pending.stage(this.index), this.#pending.labels);
    this.#pending.clear();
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

  #isIndexed(label: number): boolean {
    return this.index.size > 0 && this.index.has(label) && !this.#removed.has(label);
  }
}
