// Checks the caller's vectors and copies them to native memory, a piece at a time. Native work thus
// never reads a buffer that the caller could change or transfer.
import { types } from 'node:util';
import { NbnnError } from '../core/errors';
import { runAtOnce, type Steps } from '../core/steps';
import { invalid, show } from '../core/validate';
import { native, type Rows, type Snapshot, type Values } from '../native';
import { type Config, MAX_VECTORS } from './config';
import type { Vector, Vectors } from './types';

const VALUES_PER_STEP = 2 ** 17;

const VALUE_NAMES = {
  float32: 'a finite number that fits float32',
  uint8: 'an integer from 0 to 255',
  int8: 'an integer from -128 to 127',
};

export type Shape = Pick<Config, 'dimensions' | 'dtype'>;

/** The arrays that the addon reads as they are. */
export function isNativeArray(value: unknown): value is Values | Float64Array {
  return (
    value instanceof Float32Array ||
    value instanceof Uint8Array ||
    value instanceof Float64Array ||
    value instanceof Int8Array
  );
}

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || types.isTypedArray(value);
}

function holdsRows(vectors: Vectors): vectors is readonly Vector[] {
  return Array.isArray(vectors) && typeof vectors[0] !== 'number';
}

export function wrongLength(name: string, dimensions: number, vector: unknown): NbnnError {
  const found = isList(vector) ? `${vector.length} values` : show(vector);
  return new NbnnError(
    'INVALID_VECTOR',
    `Expected ${dimensions} values for ${name}, but got ${found}`,
  );
}

export function countRows(name: string, vectors: Vectors, dimensions: number): number {
  if (!isList(vectors)) {
    throw invalid(name, 'a typed array or an array of rows', vectors, 'INVALID_VECTOR');
  }
  if (holdsRows(vectors)) return vectors.length;
  if (vectors.length % dimensions !== 0) {
    throw new NbnnError(
      'INVALID_VECTOR',
      `Expected a multiple of ${dimensions} values for ${name}, but got ${vectors.length}: ` +
        `row ${Math.floor(vectors.length / dimensions)} has only ${vectors.length % dimensions}`,
    );
  }
  return vectors.length / dimensions;
}

/** Anything but a number becomes NaN, which the addon refuses. */
export function copyNumbers(
  source: ArrayLike<unknown>,
  start: number,
  count: number,
  target: Float64Array,
  offset: number,
): void {
  for (let i = 0; i < count; i++) {
    const value = source[start + i];
    target[offset + i] = typeof value === 'number' ? value : NaN;
  }
}

/** Vectors on their way into an index or a search. Unused capacity costs no memory. */
export class RowStage {
  count = 0;
  readonly rows: Rows;

  constructor(
    private readonly target: { readonly like: Snapshot; readonly shape: Shape },
    readonly capacity: number,
  ) {
    if (capacity > MAX_VECTORS) {
      throw new NbnnError('LIMIT_EXCEEDED', `${capacity} vectors are more than ${MAX_VECTORS}`);
    }
    this.rows = native().createRows(target.like, capacity);
  }

  /** Adds all of the vectors or, if one is bad, none. */
  append(vectors: Vectors, name: string = 'vectors'): void {
    runAtOnce(this.appendInSteps(vectors, name));
  }

  *appendInSteps(vectors: Vectors, name: string): Steps<void> {
    const { dimensions } = this.target.shape;
    const total = countRows(name, vectors, dimensions);
    const rowsPerStep = Math.min(total, Math.ceil(VALUES_PER_STEP / dimensions));
    const scratch = isNativeArray(vectors) ? undefined : new Float64Array(rowsPerStep * dimensions);
    for (let first = 0; first < total; first += rowsPerStep) {
      if (first > 0) yield;
      const count = Math.min(rowsPerStep, total - first);
      if (countRows(name, vectors, dimensions) < first + count) {
        throw new NbnnError(
          'INVALID_VECTOR',
          `${name} was transferred or shortened during the call`,
        );
      }
      const values = scratch
        ? this.#pack(vectors, name, first, count, scratch)
        : (vectors as Values).subarray(first * dimensions, (first + count) * dimensions);
      const bad = native().writeRows(this.target.like, this.rows, this.count + first, values);
      if (bad)
        throw this.#refusal(vectors, name, first * dimensions + bad.position, bad.isZeroVector);
    }
    this.count += total;
  }

  /** The rows that were appended. Nothing more can be. */
  finish(): Rows {
    if (this.count < this.capacity) native().truncateRows(this.rows, this.count);
    return this.rows;
  }

  dispose(): void {
    native().release(this.rows);
  }

  #pack(
    vectors: Vectors,
    name: string,
    first: number,
    count: number,
    scratch: Float64Array,
  ): Float64Array {
    const { dimensions } = this.target.shape;
    if (!holdsRows(vectors)) {
      copyNumbers(vectors, first * dimensions, count * dimensions, scratch, 0);
    } else {
      for (let i = 0; i < count; i++) {
        const row = vectors[first + i];
        if (!isList(row) || row.length !== dimensions) {
          throw wrongLength(`row ${first + i} of ${name}`, dimensions, row);
        }
        if (isNativeArray(row)) scratch.set(row, i * dimensions);
        else copyNumbers(row, 0, dimensions, scratch, i * dimensions);
      }
    }
    return scratch.subarray(0, count * dimensions);
  }

  #refusal(vectors: Vectors, name: string, position: number, isZeroVector: boolean): NbnnError {
    const { dimensions, dtype } = this.target.shape;
    const row = Math.floor(position / dimensions);
    const column = position % dimensions;
    if (isZeroVector) {
      return new NbnnError(
        'INVALID_VECTOR',
        `A zero vector has no cosine distance: row ${row} of ${name}`,
      );
    }
    const value = holdsRows(vectors) ? vectors[row][column] : vectors[position];
    return invalid(
      `row ${row}, column ${column} of ${name}`,
      VALUE_NAMES[dtype],
      value,
      'INVALID_VECTOR',
    );
  }
}

/** The caller disposes the result. */
export function* stageVectors(
  like: Snapshot,
  shape: Shape,
  vectors: Vectors,
  name: string,
): Steps<RowStage> {
  const stage = new RowStage({ like, shape }, countRows(name, vectors, shape.dimensions));
  try {
    yield* stage.appendInSteps(vectors, name);
    return stage;
  } catch (error) {
    stage.dispose();
    throw error;
  }
}
