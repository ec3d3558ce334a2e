import { availableParallelism } from 'node:os';
import { onAbort } from './abort';
import { throwIfAborted } from './errors';

/** Options of {@link mapOrdered}. */
export interface MapOptions {
  /** The most items that are started and not yet consumed. Default: twice the cores. */
  concurrency?: number;
  signal?: AbortSignal;
}

const END = Symbol('end');

/**
 * Runs `work` on several items at once and yields the results in the items' order. A result is
 * yielded as soon as it is ready, even while a slow source has no next item. When the generator
 * ends, for any reason, no `work` is still running.
 */
export async function* mapOrdered<Item, Result>(
  items: Iterable<Item> | AsyncIterable<Item>,
  work: (item: Item, index: number) => Promise<Result>,
  { concurrency = 2 * availableParallelism(), signal }: MapOptions = {},
): AsyncGenerator<Result, void> {
  const source = (async function* (): AsyncGenerator<Item, void> {
    yield* items;
  })();
  const running = new Set<Promise<Result>>();
  const slots: Promise<Result | typeof END>[] = [];
  let closed = false;
  let started = 0;

  // An async generator queues calls of next(), so the slots take the items in order.
  const fillSlot = async (index: number): Promise<Result | typeof END> => {
    const next = await source.next();
    if (next.done || closed) return END;
    const result = work(next.value, index);
    running.add(result);
    try {
      return await result;
    } finally {
      running.delete(result);
    }
  };

  try {
    for (;;) {
      throwIfAborted(signal);
      while (slots.length < Math.max(1, concurrency)) {
        const slot = fillSlot(started++);
        slot.catch(ignore); // It is rethrown in its turn.
        slots.push(slot);
      }
      const result = await endIfAborted(slots.shift()!, signal);
      throwIfAborted(signal);
      if (result === END) return;
      yield result;
    }
  } finally {
    closed = true;
    // Not awaited: a source such as standard input may never deliver the item it was asked for.
    source.return().catch(ignore);
    await Promise.allSettled(running);
  }
}

function endIfAborted<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T | typeof END> {
  if (!signal) return promise;
  if (signal.aborted) return Promise.resolve(END);
  return new Promise((resolve, reject) => {
    void promise.then(resolve, reject).finally(onAbort(signal, () => resolve(END)));
  });
}

function ignore(): void {
  // Marks a promise as handled.
}
