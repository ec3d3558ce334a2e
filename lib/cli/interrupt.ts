import { constants } from 'node:os';

const UNREAD = 'EPIPE';

const controller = new AbortController();

/** Aborts on Ctrl-C or SIGTERM. Pass it to all long work, which then leaves no partial file. */
export const interruption: AbortSignal = controller.signal;

/** Turns the first signal into {@link interruption}. A second one ends the process at once. */
export function catchInterrupts(): void {
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      controller.abort(name);
      // Not at once: the handler of a lock ends the process if it finds itself alone.
      setImmediate(() => process.removeAllListeners(name));
    });
  }
}

/** Stops the work because nobody reads its results any more, as after `| head`. */
export function stopUnread(): void {
  controller.abort(UNREAD);
}

/** Whether it was {@link stopUnread} that stopped the work. */
export function wasUnread(): boolean {
  return interruption.reason === UNREAD;
}

/** The exit status that shells expect of a process that was interrupted. */
export function interruptedStatus(): number {
  return 128 + constants.signals[interruption.reason as 'SIGINT' | 'SIGTERM'];
}
