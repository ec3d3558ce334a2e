// Checks the ids that callers pass.
import { NbnnError } from '../core/errors';
import type { Steps } from '../core/steps';
import { invalid } from '../core/validate';
import { type IdKind, PAGE_IDS } from './id-table';
import type { Id } from './types';

export const MAX_ID_LENGTH = 65_536;

export function isId(value: unknown): value is Id {
  return typeof value === 'string' ? value.length <= MAX_ID_LENGTH : Number.isSafeInteger(value);
}

export function invalidId(name: string, value: unknown): NbnnError {
  const expected = `a safe integer or a string of up to ${MAX_ID_LENGTH} characters`;
  return invalid(name, expected, value, 'INVALID_ID');
}

/** A lone id counts as a list of one: a string would otherwise be read as its characters. */
export function* readIds(name: string, ids: unknown): Steps<Id[]> {
  if (isId(ids)) return [ids];
  if (typeof ids !== 'object' || ids === null || !(Symbol.iterator in ids)) {
    throw invalid(name, 'a list of ids', ids, 'INVALID_ID');
  }
  // Growing a long array copies it, which holds up the event loop.
  const list = new Array<Id>(Array.isArray(ids) ? ids.length : 0);
  let count = 0;
  for (const id of ids as Iterable<unknown>) {
    if (!isId(id)) throw invalidId(`row ${count} of ${name}`, id);
    // Turns −0 into 0.
    list[count++] = id === 0 ? 0 : id;
    if (count % (4 * PAGE_IDS) === 0) yield;
  }
  list.length = count;
  return list;
}

export function mixedIds(row: number, id: Id, kind: IdKind): NbnnError {
  return invalid(`row ${row} of ids`, `a ${kind}, like the other ids,`, id, 'INVALID_ID');
}
