const IDLE_MS = 50;
const IDLE = Symbol('idle');

/**
 * Groups items into batches of `size`. When the source pauses, a smaller batch goes out, so that a
 * source that waits for a result before it gives the next item is never kept waiting.
 */
export async function* batchesOf<T>(source: AsyncIterator<T>, size: number): AsyncGenerator<T[]> {
  let batch: T[] = [];
  let pending: Promise<IteratorResult<T>> | undefined;
  try {
    for (;;) {
      pending ??= source.next();
      const next = batch.length === 0 ? await pending : await unlessIdle(pending);
      if (next !== IDLE) {
        pending = undefined;
        if (next.done) break;
        batch.push(next.value);
      }
      if (next === IDLE || batch.length >= size) {
        yield batch;
        batch = [];
      }
    }
  } catch (error) {
    // What came before the failure is still answered.
    if (batch.length > 0) yield batch;
    throw error;
  } finally {
    // Not awaited: it queues behind a pending item, which may never come.
    source.return?.().catch(() => undefined);
  }
  if (batch.length > 0) yield batch;
}

function unlessIdle<T>(promise: Promise<T>): Promise<T | typeof IDLE> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, IDLE_MS, IDLE);
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
