// Replaces a file so that a crash at any moment leaves the old one or the new one. The packages that
// do this need the whole content in one Buffer, which an index can outgrow.
import { randomBytes } from 'node:crypto';
import { dirname, join } from 'node:path';
import { fileError, NbnnError, throwIfAborted } from '../core/errors';
import { runAtOnce, runInTurns, type Steps, wait } from '../core/steps';
import { ASYNC_CALLS, type FileCalls, SYNC_CALLS } from './file-calls';

function* attempt<T>(call: () => T | Promise<T>): Steps<T | undefined> {
  try {
    return yield* wait(call());
  } catch {
    return undefined;
  }
}

function* replaceFile(
  calls: FileCalls,
  path: string,
  chunks: Iterable<Uint8Array>,
  signal?: AbortSignal,
): Steps<void> {
  // A link stays a link: it is the file behind it that is replaced.
  const target = (yield* attempt(() => calls.realpath(path))) ?? path;
  const existing = yield* attempt(() => calls.stat(target));
  if (existing && !existing.isFile()) {
    throw new NbnnError('IO_ERROR', `Cannot save ${path}: it exists and is not a regular file`);
  }
  const temporary = join(dirname(target), `.nbnn-${randomBytes(8).toString('hex')}.tmp`);
  try {
    const file = yield* wait(calls.open(temporary, 'wx', existing?.mode));
    try {
      if (existing) yield* attempt(() => calls.fchmod(file, existing.mode));
      for (const chunk of chunks) {
        throwIfAborted(signal);
        yield* wait(calls.append(file, chunk));
      }
      yield* wait(calls.fsync(file));
    } finally {
      yield* wait(calls.close(file));
    }
    throwIfAborted(signal);
    yield* wait(calls.rename(temporary, target));
  } catch (cause) {
    yield* attempt(() => calls.unlink(temporary));
    throw fileError('save', path, cause);
  }

  // Makes the rename durable. Windows and some file systems cannot sync a folder.
  const folder = yield* attempt(() => calls.open(dirname(target), 'r'));
  if (folder === undefined) return;
  yield* attempt(() => calls.fsync(folder));
  yield* wait(calls.close(folder));
}

export function writeAtomically(
  path: string,
  chunks: Iterable<Uint8Array>,
  signal?: AbortSignal,
): Promise<void> {
  return runInTurns(replaceFile(ASYNC_CALLS, path, chunks, signal));
}

export function writeAtomicallySync(path: string, chunks: Iterable<Uint8Array>): void {
  runAtOnce(replaceFile(SYNC_CALLS, path, chunks));
}
