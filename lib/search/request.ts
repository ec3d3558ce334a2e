import { throwIfAborted } from '../core/errors';
import { checkInteger, checkNumber, checkOptions, checkSignal } from '../core/validate';
import { reachFor } from './calibration';
import { checkChecks, MAX_VECTORS } from './config';
import { sizeOf, type State } from './state';
import type { SearchOptions } from './types';

const OPTION_NAMES = ['checks', 'reach', 'filter', 'radius', 'signal'];

/** A search as the addon takes it. `checks` is 0 where `reach` rules. */
export interface Request {
  k: number;
  radius: number;
  checks: number;
  reach: number;
}

/** `k` is cut to the size of the index, so `Infinity` is allowed. */
export function requestOf(
  state: State,
  k: number,
  options: SearchOptions<never> | SearchOptions,
): Request {
  checkOptions('options', options, OPTION_NAMES);
  throwIfAborted(checkSignal(options.signal));
  const request = {
    k: Math.min(k === Infinity ? k : checkInteger('k', k, 0), sizeOf(state)),
    radius: checkNumber('radius', options.radius ?? Infinity),
    checks: 0,
    reach: 0,
  };
  if (options.checks !== undefined || options.reach !== undefined) {
    if (options.checks !== undefined) request.checks = checkChecks(options.checks);
    request.reach = checkNumber('reach', options.reach ?? 0, 0, 1e6);
  } else {
    const reach = reachFor(state.organization.calibration, request.k, request.radius !== Infinity);
    request.checks = state.config.checks ?? (reach === null ? MAX_VECTORS : 0);
    request.reach = reach ?? 0;
  }
  return request;
}
