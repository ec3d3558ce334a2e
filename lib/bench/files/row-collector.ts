import { show } from '../../core/validate';
import type { Rows } from '../rows';
import { damaged } from './damaged';

/** Gathers the vectors of a text file, and names the line of one that does not fit. */
export class RowCollector {
  #values = new Float32Array(0);
  #length = 0;
  #first?: { line: number; dimensions: number };

  add(line: number, vector: readonly unknown[]): void {
    if (vector.length === 0) throw damaged(`line ${line} has no values`);
    const first = (this.#first ??= { line, dimensions: vector.length });
    if (vector.length !== first.dimensions) {
      throw damaged(
        `line ${line} has ${vector.length} values, but line ${first.line} has ${first.dimensions}`,
      );
    }
    if (this.#length + vector.length > this.#values.length) {
      const grown = new Float32Array(2 * this.#length + vector.length);
      grown.set(this.#values);
      this.#values = grown;
    }
    vector.forEach((value, at) => {
      if (typeof value !== 'number' || !Number.isFinite(Math.fround(value))) {
        throw damaged(`line ${line}, value ${at + 1}: ${show(value)} is not a finite number`);
      }
      this.#values[this.#length++] = value;
    });
  }

  finish(): Rows {
    if (!this.#first) throw damaged('it holds no vectors');
    return { values: this.#values.slice(0, this.#length), dimensions: this.#first.dimensions };
  }
}
