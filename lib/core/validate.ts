import { inspect } from 'node:util';
import { availableCores } from './cores';
import { type ErrorCode, NbnnError } from './errors';

const MAX_THREADS = 1024;

/** A value as an error message shows it: on one line, and short. */
export function show(value: unknown): string {
  return inspect(value, {
    depth: 0,
    maxArrayLength: 4,
    maxStringLength: 80,
    breakLength: Infinity,
    compact: true,
  });
}

/** Words every argument error: what was expected, for which parameter, and what came. */
export function invalid(
  name: string,
  expected: string,
  received: unknown,
  code: ErrorCode = 'INVALID_ARGUMENT',
): NbnnError {
  return new NbnnError(code, `Expected ${expected} for ${name}, but got ${show(received)}`);
}

function describeRange(min: number, max: number): string {
  return max >= Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
}

export function checkInteger(
  name: string,
  value: unknown,
  min: number,
  max: number = Number.MAX_SAFE_INTEGER,
): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) {
    return value;
  }
  throw invalid(name, `an integer ${describeRange(min, max)}`, value);
}

export function checkNumber(
  name: string,
  value: unknown,
  min: number = -Infinity,
  max: number = Infinity,
): number {
  if (typeof value === 'number' && value >= min && value <= max) return value;
  throw invalid(
    name,
    min === -Infinity ? 'a number' : `a number ${describeRange(min, max)}`,
    value,
  );
}

export function checkOneOf<T extends string>(name: string, value: unknown, valid: readonly T[]): T {
  if (valid.includes(value as T)) return value as T;
  throw invalid(name, `one of ${valid.join(', ')}`, value);
}

export function checkBoolean(name: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw invalid(name, 'true or false', value);
}

export function checkPath(name: string, value: unknown): string {
  if (typeof value === 'string' && value !== '' && !value.includes('\0')) return value;
  throw invalid(name, 'a path', value);
}

/** Refuses a misspelt option, which would otherwise be ignored in silence. */
export function checkOptions<T extends object>(
  name: string,
  options: T,
  valid: readonly string[],
): T {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw invalid(name, 'an object', options);
  }
  for (const key in options) {
    if (!valid.includes(key)) throw invalid(`a key of ${name}`, `one of ${valid.join(', ')}`, key);
  }
  return options;
}

export function checkSignal(value: unknown): AbortSignal | undefined {
  if (value === undefined || value instanceof AbortSignal) return value;
  throw invalid('signal', 'an AbortSignal', value);
}

/** The `threads` option, whose default is all the cores that the process may use. */
export function checkThreads(value: unknown): number {
  return checkInteger('threads', value ?? Math.min(MAX_THREADS, availableCores()), 1, MAX_THREADS);
}
