import { throwIfAborted } from '../core/errors';
import {
  checkBoolean,
  checkInteger,
  checkNumber,
  checkOptions,
  checkSignal,
} from '../core/validate';
import type { Request } from '../native';
import { checkChecks } from './config';
import type { SearchOptions } from './types';
import { encodeWhere } from './where';

export const OPTION_NAMES = [
  'checks',
  'reach',
  'filter',
  'where',
  'radius',
  'metadata',
  'work',
  'signal',
];

/** A checked search. The addon cuts `k` to the size of the index, so `Infinity` is allowed. */
export interface Search {
  request: Request;
  where?: Buffer;
  filter?: SearchOptions['filter'];
  metadata: boolean;
  work: boolean;
  signal?: AbortSignal;
}

export function checkSearch(
  k: number,
  options: SearchOptions,
  names: string[] = OPTION_NAMES,
): Search {
  const { checks, reach, filter, where, radius, metadata, work, signal } = checkOptions(
    'options',
    options,
    names,
  );
  throwIfAborted(checkSignal(signal));
  return {
    request: [
      k === Infinity ? k : checkInteger('k', k, 0),
      checkNumber('radius', radius ?? Infinity),
      checks === undefined ? 0 : checkChecks(checks),
      reach === undefined ? -1 : checkNumber('reach', reach, 0, 1e6),
    ],
    where: where === undefined ? undefined : encodeWhere(where),
    filter,
    metadata: checkBoolean('metadata', metadata ?? false),
    work: checkBoolean('work', work ?? false),
    signal,
  };
}
