import { types } from 'node:util';

/** What went wrong, for programs. The codes are stable; docs/errors.md explains each. */
export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'INVALID_VECTOR'
  | 'INVALID_ID'
  | 'INVALID_DATASET'
  | 'LIMIT_EXCEEDED'
  | 'UNSUPPORTED'
  | 'BUSY'
  | 'LOCKED'
  | 'DISPOSED'
  | 'ABORTED'
  | 'OUT_OF_MEMORY'
  | 'FILE_NOT_FOUND'
  | 'IO_ERROR'
  | 'WRONG_FORMAT'
  | 'NEWER_FORMAT'
  | 'DAMAGED_FILE'
  | 'UNREADABLE_IMAGE'
  | 'NO_DESCRIPTORS'
  | 'FEATURES_MISMATCH'
  | 'MISSING_DEPENDENCY'
  | 'DOWNLOAD_FAILED'
  | 'ADDON_UNAVAILABLE'
  | 'CLUSTER_UNAVAILABLE'
  | 'CLUSTER_MISMATCH'
  | 'INTERNAL';

/** Every error that the package raises. The message names the cause, the value and the file. */
export class NbnnError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
    // Code that handles cancellation in general looks for this name.
    this.name = code === 'ABORTED' ? 'AbortError' : 'NbnnError';
  }
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) {
    throw new NbnnError('ABORTED', 'The operation was aborted', { cause: signal.reason });
  }
}

export function messageOf(error: unknown): string {
  return types.isNativeError(error) || error instanceof Error ? error.message : String(error);
}

/** Words the lack of an optional package: `missingPackage('HEIC', 'heic-decode', error)`. */
export function missingPackage(feature: string, install: string, cause: unknown): NbnnError {
  const message = `Support for ${feature} is optional, and is not installed: run "npm install ${install}"`;
  return new NbnnError('MISSING_DEPENDENCY', message, { cause });
}

/** Words a failure of the file system: `fileError('read', path, error)`. */
export function fileError(action: string, path: string, cause: unknown): NbnnError {
  if (cause instanceof NbnnError) return cause;
  const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
  const reason = missing ? 'no such file or folder' : messageOf(cause);
  return new NbnnError(
    missing ? 'FILE_NOT_FOUND' : 'IO_ERROR',
    `Cannot ${action} ${path}: ${reason}`,
    { cause },
  );
}
