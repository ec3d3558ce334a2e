import { isDeepStrictEqual } from 'node:util';
import type { DocumentInterface } from '@langchain/core/documents';
import { invalid } from '../../core/validate';
import type { Container } from '../../storage';

/**
 * Chooses documents: by a function, or by metadata. `{ year: 2020, lang: { $in: ['de', 'fr'] } }`
 * passes those whose `year` is 2020 and whose `lang` is one of the two.
 */
export type NbnnFilter = ((document: DocumentInterface) => boolean) | Record<string, unknown>;

type Ordered = string | number;

function ordered(test: (a: Ordered, b: Ordered) => boolean): (a: unknown, b: unknown) => boolean {
  return (a, b) => typeof a === typeof b && test(a as Ordered, b as Ordered);
}

function isAmong(value: unknown, list: unknown): boolean {
  if (!Array.isArray(list)) throw invalid('$in or $nin', 'an array', list);
  return list.some((item) => isDeepStrictEqual(item, value));
}

const OPERATORS = new Map<string, (value: unknown, operand: unknown) => boolean>([
  ['$eq', isDeepStrictEqual],
  ['$ne', (value, operand) => !isDeepStrictEqual(value, operand)],
  ['$in', isAmong],
  ['$nin', (value, list) => !isAmong(value, list)],
  ['$gt', ordered((a, b) => a > b)],
  ['$gte', ordered((a, b) => a >= b)],
  ['$lt', ordered((a, b) => a < b)],
  ['$lte', ordered((a, b) => a <= b)],
]);

function testsOf(key: string, wanted: unknown): ((document: DocumentInterface) => boolean)[] {
  // Other stores have $and and $or. Read as names of metadata, they would match nothing in silence.
  if (key.startsWith('$'))
    throw invalid('a key of filter', 'a name of metadata (or use a function)', key);
  const entries = Object.entries(typeof wanted === 'object' ? (wanted ?? {}) : {});
  const conditions = entries.some(([name]) => name.startsWith('$'))
    ? entries
    : [['$eq', wanted] as const];
  return conditions.map(([name, operand]) => {
    const holds = OPERATORS.get(name);
    if (!holds) throw invalid(`filter.${key}`, `one of ${[...OPERATORS.keys()].join(', ')}`, name);
    return ({ metadata }) => holds(metadata[key], operand);
  });
}

export function predicateOf(filter: NbnnFilter): (document: DocumentInterface) => boolean {
  if (typeof filter === 'function') return filter;
  if (typeof filter !== 'object' || Array.isArray(filter)) {
    throw invalid('filter', 'a function or an object', filter);
  }
  const tests = Object.entries(filter).flatMap(([key, wanted]) => testsOf(key, wanted));
  return (document) => tests.every((test) => test(document));
}

export type Documents = Map<string, DocumentInterface>;

export const DOCUMENTS_SECTION = 'documents';
const NEWLINE = 0x0a;

/** One JSON line for each document, since one string could not hold a large store. */
export function encodeDocuments(documents: Documents): Buffer {
  const lines = [...documents].map(([id, { pageContent, metadata }]) =>
    Buffer.from(`${JSON.stringify({ id, pageContent, metadata })}\n`),
  );
  return Buffer.concat(lines);
}

function isDocument(value: unknown): value is DocumentInterface & { id: string } {
  const { id, pageContent, metadata } = Object(value) as Record<string, unknown>;
  return typeof id === 'string' && typeof pageContent === 'string' && Object(metadata) === metadata;
}

export function decodeDocuments(container: Container): Documents {
  const bytes = Buffer.from(container.array(DOCUMENTS_SECTION, Uint8Array).buffer);
  const documents: Documents = new Map();
  for (let start = 0; start < bytes.length;) {
    const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    let document: unknown;
    try {
      document = JSON.parse(bytes.toString('utf8', start, end));
    } catch (cause) {
      throw container.damaged(`document ${documents.size} is not JSON`, cause);
    }
    if (!isDocument(document)) throw container.damaged(`document ${documents.size} is incomplete`);
    documents.set(document.id, document);
    start = end;
  }
  return documents;
}
