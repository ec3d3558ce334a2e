import { types } from 'node:util';
import { invalid } from '../../core/validate';
import type { Where } from '../../search';

/** Above the nesting that a `where` may have, so it only ends the walk of a circle. */
const DEEPEST = 100;

function isPlain(value: unknown): value is Record<string, unknown> {
  const isObject = typeof value === 'object' && value !== null;
  return isObject && !Array.isArray(value) && !types.isDate(value) && !types.isRegExp(value);
}

function conditionsOf(key: string, value: unknown, depth: number): Where[] {
  if (depth > DEEPEST)
    throw invalid('filter', `at most ${DEEPEST} levels`, value, 'LIMIT_EXCEEDED');
  if (key === '$not' && isPlain(value)) return [{ $nor: [whereOf(value, depth + 1)] }];
  if (key.startsWith('$') && Array.isArray(value)) {
    return [{ [key]: value.map((part: unknown) => whereOf(part, depth + 1)) } as Where];
  }
  if (Array.isArray(value)) return [{ [key]: { $in: value } } as Where];
  const fields = isPlain(value) ? Object.entries(value) : [];
  if (fields.length === 0 || fields.some(([name]) => name.startsWith('$'))) {
    return [{ [key]: value } as Where];
  }
  return fields.flatMap(([name, inner]) => conditionsOf(`${key}.${name}`, inner, depth + 1));
}

/**
 * Mastra's filters are MongoDB's, with three additions: an array means any of its members, an object
 * inside a field means dotted keys, and `$not` takes a whole filter. The index refuses what is wrong.
 */
export function whereOf(filter: unknown, depth: number = 0): Where {
  if (!isPlain(filter)) throw invalid('filter', 'an object', filter);
  const conditions = Object.entries(filter).flatMap(([key, value]) =>
    conditionsOf(key, value, depth),
  );
  return conditions.length > 1 ? { $and: conditions } : (conditions[0] ?? {});
}
