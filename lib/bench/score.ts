import type { Values } from '../native';
import type { Metric } from '../search';
import { dtypeOf, rowOf, type Split } from './rows';

// Libraries sum in 32 bits, so they cannot order distances that are closer than this.
const FLOAT_TOLERANCE = 1e-6;

/** The plain formula, which shares no code with any contender. */
export function plainDistance(metric: Metric, a: Values, b: Values): number {
  let [squares, dot, normA, normB] = [0, 0, 0, 0];
  for (let i = 0; i < a.length; i++) {
    squares += (a[i] - b[i]) ** 2;
    dot += a[i] * b[i];
    normA += a[i] * a[i];
    normB += b[i] * b[i];
  }
  if (metric === 'l2') return squares;
  return 1 - (metric === 'ip' ? dot : dot / Math.sqrt(normA * normB));
}

/** Each query's nearest rows, `depth` of them, nearest first. */
export interface Truth {
  ids: Int32Array;
  depth: number;
}

/** Scores raw results. A row that is as near as the true kth neighbour counts as found. */
export class Scorer {
  constructor(
    private readonly split: Split,
    private readonly metric: Metric,
    private readonly truth: Truth,
  ) {}

  /** `found` holds k row numbers for each of the first queries. */
  recall(found: Int32Array, k: number): number {
    let hits = 0;
    for (let query = 0; query * k < found.length; query++) {
      const start = query * this.truth.depth;
      const nearest = this.truth.ids.subarray(start, start + k);
      let limit: number | undefined;
      for (const row of new Set(found.subarray(query * k, (query + 1) * k))) {
        if (nearest.includes(row)) {
          hits++;
        } else if (row >= 0) {
          limit ??= this.#widen(this.#distance(query, nearest[k - 1]));
          if (this.#distance(query, row) <= limit) hits++;
        }
      }
    }
    return hits / found.length;
  }

  #distance(query: number, row: number): number {
    const { base, queries } = this.split;
    return plainDistance(this.metric, rowOf(queries, query), rowOf(base, row));
  }

  #widen(distance: number): number {
    if (this.metric === 'cosine') return distance + FLOAT_TOLERANCE;
    if (dtypeOf(this.split.base) !== 'float32') return distance;
    return distance + FLOAT_TOLERANCE * Math.abs(this.metric === 'ip' ? 1 - distance : distance);
  }
}
