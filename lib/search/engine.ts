// Holds the native object of an index, and orders the calls that return a promise.
import { onAbort } from '../core/abort';
import { NbnnError, throwIfAborted } from '../core/errors';
import { isTurnOver, nextTurn, runAtOnce } from '../core/turns';
import {
  type AsyncJob,
  native,
  type NativeIndex,
  runJob,
  type Snapshot,
  type Source,
} from '../native';
import type { Config } from './config';
import { type Draft, type Drafting, fillInTurns } from './draft';

/** Writes that wait together go to the addon together, and in a folder they share one sync. */
const MOST_WRITES_TOGETHER = 1024;
const MOST_BYTES_TOGETHER = 8 * 2 ** 20;

/** How many vectors a write removed or edited, and its first default id. */
export type Written = [count: number, firstId: number];

interface Call {
  signal?: AbortSignal;
  isWrite: boolean;
  /** A draft is written with its neighbours. Other work starts in its turn, and holds up the later
   * calls if it is a write. */
  work: Draft | (() => Promise<unknown>);
  /** Until its input has been copied. */
  filling?: Promise<unknown>;
  isOver: boolean;
  stopListening?(): void;
  resolve(outcome: never): void;
  reject(error: unknown): void;
}

export class Engine {
  config: Config;
  /** It changes with every write, so two reads with the same one see the same vectors. */
  version = 0;
  readonly #index: NativeIndex;
  readonly #calls: Call[] = [];
  #nextCall = 0;
  #isServing = false;
  #pendingCalls = 0;
  #pendingWrites = 0;
  #beforeWrite?: Snapshot;
  #closing?: Promise<void>;
  #onIdle?: () => void;

  constructor(
    index: NativeIndex,
    threads: number,
    private readonly hasFolder: boolean = false,
  ) {
    this.#index = index;
    this.config = { ...(native().indexConfig(index) as Config), threads };
    this.#weigh();
  }

  get index(): NativeIndex {
    if (this.#onIdle) throw new NbnnError('DISPOSED', 'This index has been disposed');
    return this.#index;
  }

  /** What synchronous reads see. It changes only between two turns of the event loop, or by their own writes. */
  get source(): Source {
    const { index } = this;
    return this.#beforeWrite ?? index;
  }

  /** While none is, `read` would see just what `source` does. */
  get isWritePending(): boolean {
    return this.#pendingWrites > 0;
  }

  /** Runs `use` on the index as it is now, whatever is written meanwhile. */
  atOnce<T>(use: (snapshot: Snapshot) => T): T {
    const snapshot = native().snapshot(this.source);
    try {
      return use(snapshot);
    } finally {
      native().releaseSnapshot(snapshot);
    }
  }

  writeAtOnce({ draft, fill }: Drafting): Written {
    runAtOnce(fill);
    if (this.#pendingWrites > 0) {
      draft.dispose();
      throw new NbnnError('BUSY', 'Another write to this index is pending: await it first');
    }
    const [outcome, firstId] = native().write(this.index, [draft.handle], {
      threads: this.config.threads,
    });
    if (typeof outcome !== 'number') throw outcome;
    this.#noteWrite();
    return [outcome, firstId as number];
  }

  write(drafting: Drafting, signal?: AbortSignal): Promise<Written> {
    return this.#enqueue(true, drafting.draft, signal, fillInTurns(drafting, signal));
  }

  /** Work that has the index to itself. */
  exclusively<T>(
    work: (index: NativeIndex, job: AsyncJob) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const start = async (): Promise<T> => {
      const result = await this.#writeJob((job) => work(this.#index, job), signal);
      this.config = {
        ...(native().indexConfig(this.#index) as Config),
        threads: this.config.threads,
      };
      this.#noteWrite();
      return result;
    };
    return this.#enqueue(true, start, signal);
  }

  /** Starts once every write that was called before it is done. It holds up nothing. */
  afterWrites<T>(work: (index: NativeIndex) => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.#enqueue(false, () => work(this.#index), signal);
  }

  /** The same, and it sees no later write. */
  read<T>(
    read: (snapshot: Snapshot, index: NativeIndex) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    return this.afterWrites(async (index) => {
      const snapshot = native().snapshot(index);
      try {
        return await read(snapshot, index);
      } finally {
        native().releaseSnapshot(snapshot);
      }
    }, signal);
  }

  job<T>(work: (job: AsyncJob) => Promise<T>, signal?: AbortSignal): Promise<T> {
    return runJob({ threads: this.config.threads, signal }, work);
  }

  /** Calls that were made earlier still finish. */
  dispose(): void {
    if (this.#onIdle) return;
    this.#closing = new Promise((resolve) =>
      this.#whenIdle(() => resolve(native().release(this.#index))),
    );
  }

  close(): Promise<void> {
    if (this.#onIdle) return this.#closing!;
    const idle = new Promise<void>((resolve) => this.#whenIdle(resolve));
    return (this.#closing = idle.then(() => this.job((job) => native().close(this.#index, job))));
  }

  async #writeJob<T>(work: (job: AsyncJob) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const before = (this.#beforeWrite = native().snapshot(this.#index));
    try {
      return await this.job(work, signal);
    } finally {
      this.#beforeWrite = undefined;
      native().releaseSnapshot(before);
    }
  }

  #whenIdle(then: () => void): void {
    this.#onIdle = then;
    if (this.#pendingCalls === 0) then();
  }

  /** A folder is mostly mapped, and is closed by hand. Its size would only start a collection. */
  #weigh(): void {
    if (!this.hasFolder) native().weighIndex(this.#index);
  }

  #noteWrite(): void {
    this.version++;
    this.#weigh();
  }

  #enqueue<T>(
    isWrite: boolean,
    work: Call['work'],
    signal?: AbortSignal,
    filling?: Promise<void>,
  ): Promise<T> {
    void this.index;
    return new Promise((resolve, reject) => {
      const call: Call = { signal, isWrite, work, filling, isOver: false, resolve, reject };
      call.filling = filling?.then(
        () => (call.filling = undefined),
        (error: unknown) => this.#settle(call, true, error),
      );
      this.#pendingCalls++;
      if (isWrite) this.#pendingWrites++;
      if (signal) {
        call.stopListening = onAbort(signal, () => this.#leaveIfAborted(call));
        this.#leaveIfAborted(call);
      }
      if (call.isOver) return;
      if (!isWrite && this.#pendingWrites === 0 && !this.#isServing) return void this.#start(call);
      this.#calls.push(call);
      if (!this.#isServing) void this.#serve();
    });
  }

  #leaveIfAborted(call: Call): void {
    try {
      throwIfAborted(call.signal);
    } catch (error) {
      this.#settle(call, true, error);
    }
  }

  #settle(call: Call, failed: boolean, outcome: unknown): void {
    if (call.isOver) return;
    call.isOver = true;
    call.stopListening?.();
    if (failed && typeof call.work !== 'function') call.work.dispose();
    if (call.isWrite) this.#pendingWrites--;
    if (--this.#pendingCalls === 0) this.#onIdle?.();
    if (failed) call.reject(outcome);
    else call.resolve(outcome as never);
  }

  async #start(call: Call): Promise<void> {
    call.stopListening?.();
    try {
      this.#settle(call, false, await (call.work as () => Promise<unknown>)());
    } catch (error) {
      this.#settle(call, true, error);
    }
  }

  async #serve(): Promise<void> {
    this.#isServing = true;
    await Promise.resolve();
    while (this.#nextCall < this.#calls.length) {
      const call = this.#calls[this.#nextCall];
      if (call.filling) await call.filling;
      const isDraft = typeof call.work !== 'function';
      // In a folder, the callers that were just answered get the time to join the next sync.
      if (isDraft && (this.hasFolder || isTurnOver())) await nextTurn();
      if (isDraft && !call.isOver) {
        const writing = this.#writeNext();
        if (writing) await writing;
      } else {
        this.#nextCall++;
        const running = call.isOver ? undefined : this.#start(call);
        if (call.isWrite) await running;
      }
      if (2 * this.#nextCall >= this.#calls.length) {
        this.#calls.splice(0, this.#nextCall);
        this.#nextCall = 0;
      }
    }
    this.#isServing = false;
  }

  /** Returns a promise unless the write was so quick that it is done. */
  #writeNext(): Promise<void> | undefined {
    const first = this.#calls[this.#nextCall++];
    const calls = [first];
    const drafts = (): Draft[] => calls.map(({ work }) => work as Draft);
    const handles = (): Draft['handle'][] => drafts().map(({ handle }) => handle);
    const answer = (outcomes: (Error | number)[]): void => {
      this.#noteWrite();
      calls.forEach((call, i) => {
        const outcome = outcomes[2 * i];
        this.#settle(
          call,
          typeof outcome !== 'number',
          typeof outcome === 'number' ? [outcome, outcomes[2 * i + 1]] : outcome,
        );
      });
    };
    const fail = (error: unknown): void => calls.forEach((call) => this.#settle(call, true, error));
    try {
      if (native().isQuickWrite(this.#index, (first.work as Draft).handle)) {
        return void answer(native().write(this.#index, handles(), { threads: 1 }));
      }
    } catch (error) {
      return void fail(error);
    }

    for (
      let bytes = (first.work as Draft).bytes;
      calls.length < MOST_WRITES_TOGETHER;
      this.#nextCall++
    ) {
      const next = this.#calls.at(this.#nextCall);
      if (
        !next ||
        next.filling ||
        next.isOver ||
        typeof next.work === 'function' ||
        next.signal !== first.signal
      )
        break;
      if ((bytes += next.work.bytes) > MOST_BYTES_TOGETHER) break;
      calls.push(next);
    }
    for (const call of calls) call.stopListening?.();
    return this.#writeJob((job) => native().write(this.#index, handles(), job), first.signal).then(
      answer,
      fail,
    );
  }
}
