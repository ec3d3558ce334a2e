import { RowStage } from '../../search/internal';
import type { VectorIndex } from '../../search/vector-index';

const CHUNK_VALUES = 1 << 16;

/** Points that wait to be added together, which costs far less than adding each. */
export class PendingPoints {
  readonly #rowOf = new Map<number, number>();
  readonly #rowsPerChunk: number;
  readonly #chunks: Float32Array[] = [];
  #labels: number[] = [];

  constructor(private readonly dimensions: number) {
    this.#rowsPerChunk = Math.ceil(CHUNK_VALUES / dimensions);
  }

  get labels(): readonly number[] {
    return this.#labels;
  }

  has(label: number): boolean {
    return this.#rowOf.has(label);
  }

  get(label: number): Float32Array | undefined {
    const row = this.#rowOf.get(label);
    return row === undefined ? undefined : this.#view(row).slice();
  }

  /** The label must be new. */
  add(label: number, values: Float32Array): void {
    const row = this.#labels.length;
    if (row === this.#chunks.length * this.#rowsPerChunk) {
      this.#chunks.push(new Float32Array(this.#rowsPerChunk * this.dimensions));
    }
    this.#view(row).set(values);
    this.#rowOf.set(label, row);
    this.#labels.push(label);
  }

  delete(label: number): void {
    const row = this.#rowOf.get(label);
    if (row === undefined) return;
    const last = this.#labels.length - 1;
    this.#view(row).set(this.#view(last));
    this.#labels[row] = this.#labels[last];
    this.#rowOf.set(this.#labels[row], row);
    this.#labels.pop();
    this.#rowOf.delete(label);
  }

  /** The points, in the order of `labels`, as `index.add` takes them. */
  stage(index: VectorIndex): RowStage {
    const stage = new RowStage(index, this.#labels.length);
    for (const chunk of this.#chunks) {
      stage.append(chunk.subarray(0, (stage.capacity - stage.count) * this.dimensions));
    }
    return stage;
  }

  clear(): void {
    this.#rowOf.clear();
    this.#labels = [];
    this.#chunks.splice(1);
  }

  #view(row: number): Float32Array {
    const start = (row % this.#rowsPerChunk) * this.dimensions;
    return this.#chunks[Math.floor(row / this.#rowsPerChunk)].subarray(
      start,
      start + this.dimensions,
    );
  }
}
