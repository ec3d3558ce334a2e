import { types } from 'node:util';
import { NbnnError } from '../core/errors';
import { checkInteger, invalid } from '../core/validate';
import { native, type Values } from '../native';
import { copyNumbers, countRows, wrongLength } from './vectors';
import { MAX_BATCH_RESULTS } from './config';
import type { Vector } from './types';

function toFloats(name: string, values: Vector): Float32Array {
  if (types.isFloat32Array(values)) return values;
  const numbers = new Float64Array(countRows(name, values, 1));
  copyNumbers(values, 0, numbers.length, numbers, 0);
  return new Float32Array(numbers);
}

/** Bytes stay bytes if both sides have the same kind. All else is float32. */
function operands(a: Vector, b: Vector): [Values, Values] {
  if (types.isUint8Array(a) && types.isUint8Array(b)) return [a, b];
  if (types.isInt8Array(a) && types.isInt8Array(b)) return [a, b];
  return [toFloats('a', a), toFloats('b', b)];
}

function refuseNonFinite(name: string, given: Vector, values: Values, dimensions: number): void {
  if (!types.isFloat32Array(values)) return;
  for (let i = 0; i < values.length; i++) {
    if (Number.isFinite(values[i])) continue;
    const place = `row ${Math.floor(i / dimensions)}, column ${i % dimensions} of ${name}`;
    throw invalid(place, 'a finite number that fits float32', given[i], 'INVALID_VECTOR');
  }
}

/** The squared Euclidean distance. It is exact for two `Uint8Array`s or two `Int8Array`s. */
export function squaredDistance(a: Vector, b: Vector): number {
  const [left, right] = operands(a, b);
  if (left.length !== right.length) throw wrongLength('b', left.length, b);
  const distance = native().squaredDistance(left, right);
  if (!Number.isFinite(distance)) {
    refuseNonFinite('a', a, left, left.length);
    refuseNonFinite('b', b, right, left.length);
  }
  return distance;
}

/**
 * The squared distance from every row of `a` to every row of `b`, each a flat array. That of rows
 * `i` and `j` is at `i * rowsOfB + j`.
 */
export function pairwiseDistances(a: Vector, b: Vector, dimensions: number): Float64Array {
  checkInteger('dimensions', dimensions, 1);
  const [left, right] = operands(a, b);
  const count = countRows('a', left, dimensions) * countRows('b', right, dimensions);
  if (count > MAX_BATCH_RESULTS) {
    throw new NbnnError('LIMIT_EXCEEDED', `${count} distances are more than ${MAX_BATCH_RESULTS}`);
  }
  refuseNonFinite('a', a, left, dimensions);
  refuseNonFinite('b', b, right, dimensions);
  return native().pairwiseDistances(left, right, dimensions);
}

/** The instruction set in use, such as `avx512`. The variable `NBNN_SIMD` forces a lower one. */
export function simdLevel(): string {
  return native().activeLevel();
}
