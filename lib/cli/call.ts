import type { CallOptions } from '../classify/run';
import { interruption } from './interrupt';
import { warnOnce } from './output';
import { showProgress } from './progress';

/** The options with which the command line makes a long call of the library. */
export const CALL: CallOptions = {
  signal: interruption,
  onProgress: showProgress,
  onWarning: warnOnce,
};
