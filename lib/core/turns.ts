// Long loops on the calling thread, cut into pieces so that the event loop keeps turning.
import { setImmediate } from 'node:timers/promises';
import { throwIfAborted } from './errors';

/** Does one piece of a loop, and says whether any is left. */
export type Loop = () => boolean;

const LONGEST_TURN_MS = 0.7;

let turnStart = -Infinity;

/** A loop that calls `piece` with ranges of at most `step`, from 0 up to `total`. */
export function loopOver(
  total: number,
  step: number,
  piece: (first: number, end: number) => void,
): Loop {
  let next = 0;
  return () => {
    if (next < total) piece(next, (next = Math.min(total, next + step)));
    return next < total;
  };
}

/** One loop after another. Each is made when its turn comes, so it may use what the others did. */
export function inSequence(makers: (() => Loop | undefined)[]): Loop {
  let current: Loop | undefined;
  let next = 0;
  return () => {
    while (!current?.()) {
      if (next === makers.length) return false;
      current = makers[next++]();
    }
    return true;
  };
}

export function runAtOnce(loop: Loop): void {
  while (loop());
}

/** Whether the event loop may have waited for long. Awaiting a settled promise does not turn it. */
export function isTurnOver(): boolean {
  return performance.now() - turnStart > LONGEST_TURN_MS;
}

export async function nextTurn(): Promise<void> {
  await setImmediate();
  turnStart = performance.now();
}

/** The first piece runs during the call. */
export async function runInTurns(loop: Loop, signal?: AbortSignal): Promise<void> {
  while (loop()) {
    if (isTurnOver()) await nextTurn();
    throwIfAborted(signal);
  }
}
