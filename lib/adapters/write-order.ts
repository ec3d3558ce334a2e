/**
 * Keeps an adapter's writes in the order made. Plain ones overlap, so that they share a sync of the
 * log. One that reads before it writes runs alone, or what it read could be out of date.
 */
export class WriteOrder {
  #lastAlone: Promise<unknown> = Promise.resolve();
  readonly #running = new Set<Promise<unknown>>();

  /** These start in the order made, and the index keeps that order. */
  together<T>(write: () => Promise<T>): Promise<T> {
    const result = this.#lastAlone.then(write);
    const forget = (): boolean => this.#running.delete(result);
    this.#running.add(result);
    result.then(forget, forget);
    return result;
  }

  alone<T>(write: () => Promise<T>): Promise<T> {
    const result = Promise.allSettled([this.#lastAlone, ...this.#running]).then(write);
    this.#lastAlone = result.catch(() => undefined);
    return result;
  }
}
