import { setImmediate } from 'node:timers/promises';
import { dot } from './vectors';

// The work between two turns of the event loop, a few milliseconds.
const VECTORS_A_TURN = 64;
const ROWS_A_TURN = 32;

/** The lower triangle of a square matrix: all of a symmetric one, or a Cholesky factor. */
export class Triangle {
  readonly rows: Float32Array[];

  static lengthFor(size: number): number {
    return (size * (size + 1)) / 2;
  }

  constructor(
    readonly size: number,
    readonly values: Float32Array = new Float32Array(Triangle.lengthFor(size)),
  ) {
    this.rows = Array.from({ length: size }, (_, i) =>
      values.subarray(Triangle.lengthFor(i), Triangle.lengthFor(i + 1)),
    );
  }

  copy(): Triangle {
    return new Triangle(this.size, this.values.slice());
  }

  /** Adds `weight` · v vᵀ for each vector v. */
  async addOuterProducts(vectors: readonly Float32Array[], weight: number): Promise<void> {
    for (let first = 0; first < vectors.length; first += VECTORS_A_TURN) {
      const some = vectors.slice(first, first + VECTORS_A_TURN);
      const columns = this.rows.map((_, i) => new Float32Array(some.map((vector) => vector[i])));
      this.rows.forEach((row, i) => {
        for (let j = 0; j <= i; j++) row[j] += weight * dot(columns[i], columns[j]);
      });
      await setImmediate();
    }
  }

  /** Replaces the symmetric matrix A by the L for which L Lᵀ = A + `ridge` · I. */
  async factorize(ridge: number): Promise<void> {
    for (const [i, row] of this.rows.entries()) {
      this.#substitute(row, i);
      row[i] = Math.sqrt(row[i] + ridge - dot(row, row, i));
      if (i % ROWS_A_TURN === 0) await setImmediate();
    }
  }

  /** The x for which L x = `vector`. */
  solve(vector: Float32Array): Float32Array {
    return this.#substitute(vector.slice(), this.size);
  }

  #substitute(x: Float32Array, length: number): Float32Array {
    for (let i = 0; i < length; i++) x[i] = (x[i] - dot(this.rows[i], x, i)) / this.rows[i][i];
    return x;
  }
}
