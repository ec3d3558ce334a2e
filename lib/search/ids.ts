// Checks the ids that callers pass, and reads those that the addon returns.
import type { NbnnError } from '../core/errors';
import { invalid } from '../core/validate';
import type { ListedIds } from '../native';
import type { Id } from './types';
import { ValueReader, ValueWriter } from './values';

export const MAX_ID_LENGTH = 65_536;

const loneId = new ValueWriter();

export function isId(value: unknown): value is Id {
  return typeof value === 'string' ? value.length <= MAX_ID_LENGTH : Number.isSafeInteger(value);
}

export function invalidId(name: string, value: unknown): NbnnError {
  const expected = `a safe integer or a string of up to ${MAX_ID_LENGTH} characters`;
  return invalid(name, expected, value, 'INVALID_ID');
}

export function writeId(writer: ValueWriter, id: Id): void {
  // Adding turns −0 into 0.
  if (typeof id === 'number') writer.number(id + 0);
  else writer.string(id);
}

/** As the addon takes one id. It is valid until the next call. */
export function nativeId(id: unknown): number | Uint8Array {
  if (!isId(id)) throw invalidId('id', id);
  if (typeof id === 'number') return id;
  loneId.length = 0;
  loneId.string(id);
  return loneId.bytes;
}

/** A lone id counts as a list of one: a string would otherwise be read as its characters. */
export function iterateIds(name: string, ids: unknown): Iterator<unknown> {
  if (isId(ids)) return [ids].values();
  if (typeof ids === 'object' && ids !== null && Symbol.iterator in ids)
    return (ids as Iterable<unknown>)[Symbol.iterator]();
  throw invalid(name, 'a list of ids', ids, 'INVALID_ID');
}

export function idsIn({ count, areTexts, ids }: ListedIds): Id[] {
  const list = new Array<Id>(count);
  if (areTexts) {
    const reader = new ValueReader(ids);
    for (let i = 0; i < count; i++) list[i] = reader.value() as string;
  } else {
    const numbers = new Float64Array(ids.buffer, 0, count);
    // V8 calculates far faster with what it knows to be a small integer.
    for (let i = 0; i < count; i++)
      list[i] = (numbers[i] | 0) === numbers[i] ? numbers[i] | 0 : numbers[i];
  }
  return list;
}
