import { onAbort } from './abort';
import { throwIfAborted } from './errors';

/** Runs tasks one at a time, in the order given. A failure does not stop those after it. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  /** A task whose signal aborts while it waits is rejected at once, and never starts. */
  run<T>(task: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        try {
          throwIfAborted(signal);
        } catch (error) {
          reject(error);
        }
      };
      leave();
      const stopListening = onAbort(signal, leave);
      this.#last = this.#last
        .then(() => {
          stopListening();
          throwIfAborted(signal);
          return task();
        })
        .then(resolve, reject);
    });
  }
}
