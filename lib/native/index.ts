import type { AsyncJob, Binding, Handle } from '../../binding';
import { onAbort } from '../core/abort';
import { NbnnError, throwIfAborted } from '../core/errors';
import { checkOneOf, checkThreads } from '../core/validate';
import { loadAddon } from './load';

export type * from '../../binding';

let addon: Binding | undefined;
const runningJobs = new Set<Handle<'cancel'>>();

/** The addon, loaded on first use. */
export function native(): Binding {
  return (addon ??= start());
}

function start(): Binding {
  const loaded = loadAddon();
  loaded.setErrorClass(NbnnError);
  const level = process.env.NBNN_SIMD;
  if (level) loaded.forceLevel(checkOneOf('NBNN_SIMD', level, loaded.supportedLevels()));
  // Node waits for running native work before it exits.
  process.once('exit', () => runningJobs.forEach((flag) => loaded.cancel(flag)));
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
  runningJobs.add(job.cancelFlag);
  const stopListening = onAbort(signal, () => native().cancel(job.cancelFlag));
  try {
    return await work(job);
  } catch (error) {
    throwIfAborted(signal);
    throw error;
  } finally {
    stopListening();
    runningJobs.delete(job.cancelFlag);
  }
}
