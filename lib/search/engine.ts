import { NbnnError } from '../core/errors';
import { Queue } from '../core/queue';
import { runAtOnce, runInTurns, type Steps } from '../core/steps';
import { checkSignal } from '../core/validate';
import { native, type NativeJob, runJob, type Snapshot } from '../native';
import type { Shape } from './rows';
import { freeze, type State } from './state';
import type { Commit } from './write';

export type Read<T> = (state: State, job: NativeJob) => Steps<T>;
export type Write<T> = (state: State, job: NativeJob, commit: Commit) => Steps<T>;

/** Holds the state of an index, and orders the calls that read and change it. */
export class Engine {
  #state: State;
  /** The one handle that the garbage collector weighs. Each commit points it at a new snapshot. */
  readonly #snapshot: Snapshot;
  readonly #queue = new Queue();
  #pendingCalls = 0;
  #pendingWrites = 0;
  #disposed = false;

  constructor(state: State) {
    this.#state = state;
    this.#snapshot = native().retainSnapshot(state.snapshot);
    this.commit(state);
  }

  /** As the last finished write left it. */
  get state(): State {
    if (this.#disposed) throw new NbnnError('DISPOSED', 'This index has been disposed');
    return this.#state;
  }

  get like(): Snapshot {
    return this.state.snapshot;
  }

  get shape(): Shape {
    return this.state.config;
  }

  readonly commit: Commit = (next) => {
    native().assignSnapshot(this.#snapshot, next.snapshot);
    native().release(next.snapshot);
    this.#state = { ...next, snapshot: this.#snapshot };
  };

  writeAtOnce<T>(write: Write<T>): T {
    const { state } = this;
    if (this.#pendingWrites > 0) {
      throw new NbnnError('BUSY', 'Another write to this index is pending: await it first');
    }
    // Getters and iterators in the arguments are the caller's code, and may call the index.
    this.#pendingWrites++;
    try {
      return runAtOnce(write(state, { threads: state.config.threads }, this.commit));
    } finally {
      this.#pendingWrites--;
    }
  }

  async write<T>(write: Write<T>, signal?: AbortSignal): Promise<T> {
    this.#pendingWrites++;
    try {
      return await this.#enqueue((job) => write(this.#state, job, this.commit), signal);
    } finally {
      this.#pendingWrites--;
    }
  }

  /** Sees every write that was called before it, and no later one. */
  async read<T>(read: Read<T>, signal?: AbortSignal): Promise<T> {
    let view = this.#pendingWrites === 0 ? freeze(this.state) : undefined;
    try {
      return await this.#enqueue((job) => read((view ??= freeze(this.#state)), job), signal);
    } finally {
      if (view) native().release(view.snapshot);
    }
  }

  /** Calls that were made earlier still finish. */
  dispose(): void {
    this.#disposed = true;
    if (this.#pendingCalls > 0) return;
    native().release(this.#snapshot);
    this.#state.ids.release();
  }

  async #enqueue<T>(start: (job: NativeJob) => Steps<T>, signal?: AbortSignal): Promise<T> {
    const options = { threads: this.state.config.threads, signal: checkSignal(signal) };
    this.#pendingCalls++;
    try {
      const run = (): Promise<T> => runJob(options, (job) => runInTurns(start(job), signal));
      return await this.#queue.run(run, signal);
    } finally {
      this.#pendingCalls--;
      if (this.#disposed) this.dispose();
    }
  }
}
