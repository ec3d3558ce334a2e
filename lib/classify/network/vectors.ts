/** The dot product of the first `length` values. */
export function dot(a: Float32Array, b: Float32Array, length: number = a.length): number {
  // Four sums run side by side in the processor, where one would wait for itself.
  let first = 0;
  let second = 0;
  let third = 0;
  let fourth = 0;
  let i = 0;
  for (; i + 4 <= length; i += 4) {
    first += a[i] * b[i];
    second += a[i + 1] * b[i + 1];
    third += a[i + 2] * b[i + 2];
    fourth += a[i + 3] * b[i + 3];
  }
  for (; i < length; i++) first += a[i] * b[i];
  return first + second + third + fourth;
}

/** `vector` times `factor`. */
export function scaled(vector: Float32Array, factor: number): Float32Array {
  const product = new Float32Array(vector.length);
  for (let i = 0; i < vector.length; i++) product[i] = vector[i] * factor;
  return product;
}

/** The same direction at length 1. A zero vector stays zero. */
export function unit(vector: Float32Array): Float32Array {
  return scaled(vector, 1 / (Math.sqrt(dot(vector, vector)) || 1));
}

/** `a` plus `weight` times `b`. */
export function plus(a: Float32Array, weight: number, b: Float32Array): Float32Array {
  const sum = new Float32Array(a.length);
  for (let i = 0; i < a.length; i++) sum[i] = a[i] + weight * b[i];
  return sum;
}

/** The mean of one or more vectors. */
export function meanOf(vectors: readonly Float32Array[]): Float32Array {
  const sums = new Float64Array(vectors[0].length);
  for (const vector of vectors) for (let i = 0; i < sums.length; i++) sums[i] += vector[i];
  return new Float32Array(sums.map((sum) => sum / vectors.length));
}

/** Views of the rows of a flat array. */
export function rowsOf(values: Float32Array, length: number): Float32Array[] {
  return Array.from({ length: values.length / length }, (_, row) =>
    values.subarray(row * length, (row + 1) * length),
  );
}

/** The arrays, one after another. */
export function joined<T extends Float32Array | Int8Array>(
  type: new (length: number) => T,
  parts: readonly ArrayLike<number>[],
): T {
  const all = new type(parts.reduce((total, { length }) => total + length, 0));
  let at = 0;
  for (const part of parts) {
    all.set(part, at);
    at += part.length;
  }
  return all;
}
