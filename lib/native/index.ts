import { constants } from 'node:os';
import type { AsyncJob, Binding } from '../../binding';
import { onAbort } from '../core/abort';
import { type ErrorCode, NbnnError, throwIfAborted } from '../core/errors';
import { checkOneOf, checkThreads } from '../core/validate';
import { loadAddon } from './load';

export type * from '../../binding';

let addon: Binding | undefined;

/** The addon, loaded on first use. */
export function native(): Binding {
  return (addon ??= start());
}

function makeError(code: ErrorCode, message: string, errno: number): NbnnError {
  if (errno <= 0) return new NbnnError(code, message);
  // As from Node's own file calls.
  const name = Object.entries(constants.errno).find(([, number]) => number === errno)?.[0];
  return new NbnnError(code, message, { cause: Object.assign(new Error(message), { code: name }) });
}

function start(): Binding {
  const loaded = loadAddon();
  loaded.setErrorMaker(makeError);
  const level = process.env.NBNN_SIMD;
  if (level) loaded.forceLevel(checkOneOf('NBNN_SIMD', level, loaded.supportedLevels()));
  return loaded;
}

export interface JobOptions {
  threads?: number;
  signal?: AbortSignal;
}

/** Runs native work off the event loop: `runJob(options, (job) => native().work(input, job))`. */
export async function runJob<T>(
  { threads, signal }: JobOptions,
  work: (job: AsyncJob) => T | Promise<T>,
): Promise<T> {
  throwIfAborted(signal);
  const job = { threads: checkThreads(threads), cancelFlag: native().createCancelFlag() };
  const stopListening = onAbort(signal, () => native().cancel(job.cancelFlag));
  try {
    return await work(job);
  } catch (error) {
    throwIfAborted(signal);
    throw error;
  } finally {
    stopListening();
    native().release(job.cancelFlag);
  }
}
