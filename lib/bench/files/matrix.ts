import type { Rows } from '../rows';
import { damaged } from './damaged';

/** Turns a two-dimensional array of any numeric type into rows. Bytes stay bytes. */
export function rowsOfMatrix(name: string, data: unknown, shape: readonly number[]): Rows {
  if (shape.length !== 2 || !shape.every((side) => Number.isInteger(side) && side > 0)) {
    throw damaged(`${name} has the shape (${shape.join(', ')}), not (vectors, dimensions)`);
  }
  if (!ArrayBuffer.isView(data)) throw damaged(`${name} does not hold numbers`);
  const [count, dimensions] = shape;
  const numbers = data as unknown as ArrayLike<number | bigint>;
  if (numbers.length < count * dimensions) {
    throw damaged(`${name} ends in row ${Math.floor(numbers.length / dimensions) + 1} of ${count}`);
  }
  if (numbers.length > count * dimensions) {
    throw damaged(`${name} goes on after the last of its ${count} rows`);
  }
  if (data instanceof Float32Array || data instanceof Uint8Array || data instanceof Int8Array) {
    return { values: data, dimensions };
  }
  const values = new Float32Array(numbers.length);
  for (let i = 0; i < values.length; i++) values[i] = Number(numbers[i]);
  return { values, dimensions };
}
