import { type Handle, type JobOptions, type Kernel, native, runJob } from '../../native';

/** Float vectors in native memory, so that work off the event loop needs no copy of them. */
export class Table {
  #count: number;

  private constructor(
    readonly handle: Handle<'table'>,
    readonly dimensions: number,
    count: number,
  ) {
    this.#count = count;
  }

  /** A table with room for `capacity` rows. */
  static empty(capacity: number, dimensions: number): Table {
    return new Table(native().createTable(capacity, dimensions), dimensions, 0);
  }

  /** A copy of rows that follow each other in one array. */
  static of(rows: Float32Array, dimensions: number): Table {
    const table = Table.empty(rows.length / dimensions, dimensions);
    table.append(rows);
    return table;
  }

  /** The number of rows. */
  get count(): number {
    return this.#count;
  }

  /** Copies in one row or several. */
  append(rows: Float32Array): void {
    native().appendToTable(this.handle, rows);
    this.#count += rows.length / this.dimensions;
  }

  /** All rows, one after another. */
  toArray(): Float32Array {
    return native().readTable(this.handle);
  }

  /** For each row of this table, its kernel value with each row of the other. */
  gram(other: Table, kernel: Kernel, options: JobOptions): Promise<Float32Array> {
    return runJob(options, (job) => native().gramMatrix(this.handle, other.handle, kernel, job));
  }

  /** Weighted sums of the rows. Each takes `count` of the factors. */
  async combine(factors: Float32Array, options: JobOptions): Promise<Table> {
    const sums = await runJob(options, (job) => native().combineRows(this.handle, factors, job));
    return new Table(sums, this.dimensions, factors.length / this.#count);
  }

  /** A copy of some rows. */
  select(rows: readonly number[], options: JobOptions): Promise<Table> {
    const factors = new Float32Array(rows.length * this.#count);
    rows.forEach((row, i) => (factors[i * this.#count + row] = 1));
    return this.combine(factors, options);
  }

  [Symbol.dispose](): void {
    native().release(this.handle);
  }
}
