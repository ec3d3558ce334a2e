import { show } from '../../core/validate';
import type { Rows } from '../rows';
import { itemsOf, NUMBER } from './cells';
import { damaged } from './damaged';

/** Gathers the vectors of a file, and names the line or row of one that does not fit. */
export class RowCollector {
  #values = new Float32Array(0);
  #length = 0;
  #first?: { line: number; dimensions: number };

  constructor(private readonly unit: 'line' | 'row' = 'line') {}

  /** Adds a vector that is written like "[0.1, 0.2]". */
  addText(line: number, list: string): void {
    const items = itemsOf(list);
    if (items.includes('...')) {
      throw damaged(
        `${this.unit} ${line} has "..." for most of its values: save them with tolist()`,
      );
    }
    this.add(
      line,
      items.map((item) => (NUMBER.test(item) ? Number(item) : item)),
    );
  }

  add(line: number, vector: readonly unknown[]): void {
    if (vector.length === 0) throw damaged(`${this.unit} ${line} has no values`);
    const first = (this.#first ??= { line, dimensions: vector.length });
    if (vector.length !== first.dimensions) {
      throw damaged(
        `${this.unit} ${line} has ${vector.length} values, but ${this.unit} ${first.line} has ${first.dimensions}`,
      );
    }
    if (this.#length + vector.length > this.#values.length) {
      const grown = new Float32Array(2 * this.#length + vector.length);
      grown.set(this.#values);
      this.#values = grown;
    }
    vector.forEach((value, at) => {
      if (typeof value !== 'number' || !Number.isFinite(Math.fround(value))) {
        throw damaged(
          `${this.unit} ${line}, value ${at + 1}: ${show(value)} is not a finite number`,
        );
      }
      this.#values[this.#length++] = value;
    });
  }

  finish(): Rows {
    if (!this.#first) throw damaged('it holds no vectors');
    return { values: this.#values.slice(0, this.#length), dimensions: this.#first.dimensions };
  }
}
