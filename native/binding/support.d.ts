declare const kind: unique symbol;

/** A native object. The garbage collector frees it, unless a call takes it or `release` comes first. */
export interface Handle<Kind extends string = string> {
  readonly [kind]: Kind;
}

/** Work that runs on the calling thread, and returns its value. */
export interface SyncJob {
  threads: number;
}

/** Work that runs off the event loop, and returns a promise. */
export interface AsyncJob extends SyncJob {
  cancelFlag: Handle<'cancel'>;
}

export type NativeJob = SyncJob | AsyncJob;

export type Outcome<Job, T> = Job extends AsyncJob ? Promise<T> : T;

export interface SupportBinding {
  /** `systemError` is an errno, or 0. */
  setErrorMaker(make: (code: never, message: string, systemError: number) => Error): void;
  release(handle: Handle): void;
  createCancelFlag(): Handle<'cancel'>;
  cancel(flag: Handle<'cancel'>): void;
}
