// Checks the shape of the caller's vectors, and words what is wrong with them.
import { types } from 'node:util';
import { NbnnError } from '../core/errors';
import { invalid, show } from '../core/validate';
import type { BadValue, Values } from '../native';
import type { Config } from './config';
import type { Vector, Vectors } from './types';

const VALUE_NAMES = {
  float32: 'a finite number that fits float32',
  uint8: 'an integer from 0 to 255',
  int8: 'an integer from -128 to 127',
};

/** The arrays that the addon reads as they are, from any realm. */
export function isNativeArray(value: unknown): value is Values | Float64Array {
  return (
    types.isFloat32Array(value) ||
    types.isUint8Array(value) ||
    types.isFloat64Array(value) ||
    types.isInt8Array(value)
  );
}

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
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

const NOTHING = new Float64Array(0);
let scratch = NOTHING;

/** The rows from `first` up to `end` as the addon takes them. They are valid until the next call. */
export function valuesOfRows(
  name: string,
  vectors: Vectors,
  dimensions: number,
  first: number,
  end: number,
): Values | Float64Array {
  if (countRows(name, vectors, dimensions) < end) {
    throw new NbnnError('INVALID_VECTOR', `${name} was transferred or shortened during the call`);
  }
  const length = (end - first) * dimensions;
  if (isNativeArray(vectors))
    return length === vectors.length
      ? vectors
      : vectors.subarray(first * dimensions, end * dimensions);

  // A getter among the values may come here too, so the array is taken while it is filled.
  const values = scratch.length === length ? scratch : new Float64Array(length);
  scratch = NOTHING;
  if (!holdsRows(vectors)) copyNumbers(vectors, first * dimensions, length, values, 0);
  for (let i = first; holdsRows(vectors) && i < end; i++) {
    const row = vectors[i];
    if (!isList(row) || row.length !== dimensions)
      throw wrongLength(`row ${i} of ${name}`, dimensions, row);
    if (isNativeArray(row)) values.set(row, (i - first) * dimensions);
    else copyNumbers(row, 0, dimensions, values, (i - first) * dimensions);
  }
  return (scratch = values);
}

/** `bad` counts its position from row `first`. */
export function refusal(
  name: string,
  vectors: Vectors,
  { dimensions, dtype }: Config,
  first: number,
  bad: BadValue,
): NbnnError {
  const row = first + Math.floor(bad.position / dimensions);
  const column = bad.position % dimensions;
  if (bad.fault === 1) {
    return new NbnnError(
      'INVALID_VECTOR',
      `A zero vector has no cosine distance: row ${row} of ${name}`,
    );
  }
  const expected = [
    VALUE_NAMES[dtype],
    '',
    'a number that fits float16, up to ±65504,',
    'a number of at least ±0.000061, as float16 needs of the largest in a vector,',
  ][bad.fault];
  const value = holdsRows(vectors) ? vectors[row][column] : vectors[row * dimensions + column];
  return invalid(`row ${row}, column ${column} of ${name}`, expected, value, 'INVALID_VECTOR');
}
