import { setImmediate } from 'node:timers/promises';
import { types } from 'node:util';
import { throwIfAborted } from './errors';

/**
 * Work that is written once, and run either at once or without blocking the event loop.
 * It uses `yield* wait(x)` where an async function has `await x`, and a bare `yield` where it may
 * be paused.
 */
export type Steps<T> = Generator<unknown, T, unknown>;

const LONGEST_TURN_MS = 0.5;

export function* wait<T>(value: T | Promise<T>): Steps<T> {
  return (yield value) as T;
}

export function runAtOnce<T>(steps: Steps<T>): T {
  let step = steps.next();
  while (!step.done) step = steps.next(step.value);
  return step.value;
}

export async function runInTurns<T>(steps: Steps<T>, signal?: AbortSignal): Promise<T> {
  let turnStart = performance.now();
  let step = steps.next();
  while (!step.done) {
    let outcome = step.value;
    try {
      if (types.isPromise(outcome)) {
        outcome = await outcome;
        // Handing over a large result took time of this turn too, so the next pause is taken.
        turnStart = -Infinity;
      } else if (performance.now() - turnStart > LONGEST_TURN_MS) {
        await setImmediate();
        turnStart = performance.now();
      }
      // A step that is handed a result may own native memory in it, so it is stopped later.
      if (outcome === undefined) throwIfAborted(signal);
    } catch (error) {
      step = steps.throw(error);
      continue;
    }
    step = steps.next(outcome);
  }
  return step.value;
}
