import { constants } from 'node:os';

const controller = new AbortController();

/** Aborts on Ctrl-C or SIGTERM. Pass it to all long work, which then leaves no partial file. */
export const interruption: AbortSignal = controller.signal;

/** Turns the first signal into {@link interruption}. A second one ends the process at once. */
export function catchInterrupts(): void {
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.once(name, () => controller.abort(name));
  }
}

/** The exit status that shells expect of a process that was interrupted. */
export function interruptedStatus(): number {
  return 128 + constants.signals[interruption.reason as 'SIGINT' | 'SIGTERM'];
}
