import { Random } from '../core/random';
import type { Values } from '../native';
import type { Dtype } from '../search';
import { ARRAY_TYPES } from '../search/internal';

/** Vectors of equal length in one flat array. */
export interface Rows {
  values: Values;
  dimensions: number;
}

/** The vectors to index, and the vectors to look for. */
export interface Split {
  base: Rows;
  queries: Rows;
}

export function dtypeOf({ values }: Rows): Dtype {
  if (values instanceof Uint8Array) return 'uint8';
  return values instanceof Int8Array ? 'int8' : 'float32';
}

export function countOf({ values, dimensions }: Rows): number {
  return values.length / dimensions;
}

/** A view of one row. */
export function rowOf({ values, dimensions }: Rows, row: number): Values {
  return values.subarray(row * dimensions, (row + 1) * dimensions);
}

/** A view of the rows from `start` up to `end`. */
export function sliceRows({ values, dimensions }: Rows, start: number, end: number): Rows {
  return { values: values.subarray(start * dimensions, end * dimensions), dimensions };
}

/** A copy of the given rows, in the given order. */
export function pickRows(rows: Rows, picked: readonly number[]): Rows {
  const { dimensions } = rows;
  const values = new ARRAY_TYPES[dtypeOf(rows)](picked.length * dimensions);
  picked.forEach((row, i) => {
    values.set(rowOf(rows, row), i * dimensions);
  });
  return { values, dimensions };
}

/** `count` distinct row numbers, in random order. */
export function drawRows(rows: Rows, count: number, seed: number): number[] {
  const random = new Random(seed);
  const total = countOf(rows);
  const drawn = new Set<number>();
  while (drawn.size < Math.min(count, total)) drawn.add(random.below(total));
  return [...drawn];
}

/** Takes `count` random rows out as queries. The rest keep their order. */
export function holdOut(rows: Rows, count: number, seed: number): Split {
  const drawn = drawRows(rows, count, seed);
  const held = new Set(drawn);
  const kept: number[] = [];
  for (let row = 0; row < countOf(rows); row++) if (!held.has(row)) kept.push(row);
  return { base: pickRows(rows, kept), queries: pickRows(rows, drawn) };
}
