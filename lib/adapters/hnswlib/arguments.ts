// hnswlib-node's checks of arguments. Programs match on its messages, so the words, the slips in
// them, the classes and the order of the checks are all its own.
import { invalid } from '../../core/validate';

const ORDINALS = ['first', 'second', 'third', 'fourth', 'fifth'];

type Kind = 'number' | 'string' | 'boolean' | 'function' | 'array';

/** What a parameter takes. A question mark lets it be undefined. */
export type Parameter = Kind | `${Kind}?`;

export function hnswlibError(cause: string, options?: ErrorOptions): Error {
  return new Error(`Hnswlib Error: ${cause}`, options);
}

/** Makes the check of one method's arguments. With optional ones, it lets extra arguments pass. */
export function signature(
  parameters: readonly Parameter[],
  ordinals: readonly string[] = ORDINALS,
): (args: ArrayLike<unknown>) => void {
  const required = parameters.filter((parameter) => !parameter.endsWith('?')).length;
  const kinds = parameters.map((parameter) => parameter.replace('?', ''));
  const fixed = required === parameters.length;
  return (args) => {
    if (fixed ? args.length !== required : args.length < required) {
      const expected = fixed ? required : `${required}-${parameters.length}`;
      throw new Error(`Expected ${expected} arguments, but got ${args.length}.`);
    }
    for (let at = 0; at < kinds.length; at++) {
      const value = args[at];
      const kind = kinds[at];
      if (at >= required && value === undefined) continue;
      if (kind === 'array' ? Array.isArray(value) : typeof value === kind) continue;
      const expected = kind === 'array' ? 'an Array' : `a ${kind}`;
      throw new TypeError(`Invalid the ${ordinals[at]} argument type, must be ${expected}.`);
    }
  };
}

export const checkOneNumber = signature(['number']);
export const checkOneString = signature(['string']);

/**
 * hnswlib-node keeps 32 bits of a label, so that 2^32 + 5 replaces point 5. Here a large label
 * stays whole. Small ones are cut as there: programs have stored -1, and read it back as 2^32 - 1.
 */
export function labelOf(value: number): number {
  if (value >= -(2 ** 31) && value <= Number.MAX_SAFE_INTEGER) {
    return value > 0 ? Math.trunc(value) : value >>> 0;
  }
  throw invalid('label', 'an integer from 0 to 2^53 - 1', value, 'INVALID_ID');
}

export function checkLength(
  point: readonly unknown[],
  dimensions: number,
  which: string = 'given',
): void {
  if (point.length === dimensions) return;
  throw new Error(
    `Invalid the ${which} array length (expected ${dimensions}, but got ${point.length}).`,
  );
}

/** Rounds a point to floats, as hnswlib stores it. */
export function copyPoint(point: readonly unknown[], target: Float32Array): Float32Array {
  for (let i = 0; i < target.length; i++) {
    const value = point[i];
    if (typeof value !== 'number') throw new Error('A number was expected');
    target[i] = value;
  }
  return target;
}

/** The named form of `HierarchicalNSW.initIndex`. */
export interface InitOptions {
  /** How many points may be added, until `resizeIndex`. */
  maxElements: number;
  /** Accepted and not used: the index chooses its own links. */
  m?: number;
  /** Accepted and not used: the index chooses its own effort. */
  efConstruction?: number;
  /** The seed of the index. Default: 100. */
  randomSeed?: number;
  /** Lets `addPoint` take the place of a deleted point. */
  allowReplaceDeleted?: boolean;
}

const checkPositionalInit = signature(
  ['number', 'number?', 'number?', 'number?', 'boolean?'],
  ORDINALS.with(1, 'sencond'),
);

/** Reads the arguments of `HierarchicalNSW.initIndex`, in either form. */
export function readInitOptions(args: readonly unknown[]): InitOptions {
  if (args.length !== 1 || Object(args[0]) !== args[0]) {
    checkPositionalInit(args);
    const [maxElements, , , randomSeed, allowReplaceDeleted] = args;
    return { maxElements, randomSeed, allowReplaceDeleted } as InitOptions;
  }
  const options = args[0] as InitOptions;
  if (!('maxElements' in options)) {
    throw new TypeError('Missing named argument `maxElements`, must be specified.');
  }
  for (const name of ['maxElements', 'm', 'efConstruction', 'randomSeed'] as const) {
    if (!(name in options) || typeof options[name] === 'number') continue;
    throw new TypeError(`Invalid the named argument type \`${name}\`, must be a number.`);
  }
  if ('allowReplaceDeleted' in options && typeof options.allowReplaceDeleted !== 'boolean') {
    throw new TypeError(
      'Invalid the named argument type `allowRepalceDeleted`, must be a boolean.',
    );
  }
  return options;
}
