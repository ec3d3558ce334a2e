declare const kind: unique symbol;

/** A native object. `release` frees it at once; otherwise the garbage collector does. */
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

export interface SupportBinding {
  setErrorClass(constructor: new (code: never, message: string) => Error): void;
  release(handle: Handle): void;
  createCancelFlag(): Handle<'cancel'>;
  cancel(flag: Handle<'cancel'>): void;
}
