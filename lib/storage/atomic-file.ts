import { randomBytes } from 'node:crypto';
import { open, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileError, NbnnError, throwIfAborted } from '../core/errors';

/**
 * Replaces `path` by `chunks`, so that a crash at any moment leaves the old file or the new one.
 * The packages that do this need the whole content in one Buffer, which an index can outgrow.
 */
export async function writeAtomically(
  path: string,
  chunks: Iterable<Uint8Array>,
  signal?: AbortSignal,
): Promise<void> {
  // A link stays a link: it is the file behind it that is replaced.
  const target = await realpath(path).catch(() => path);
  const existing = await stat(target).catch(() => undefined);
  if (existing && !existing.isFile()) {
    throw new NbnnError('IO_ERROR', `Cannot save ${path}: it exists and is not a regular file`);
  }
  const temporary = join(dirname(target), `.nbnn-${randomBytes(8).toString('hex')}.tmp`);
  try {
    await writeAndSync(temporary, chunks, existing?.mode, signal);
    throwIfAborted(signal);
    await rename(temporary, target);
  } catch (cause) {
    await rm(temporary, { force: true }).catch(() => undefined);
    throw fileError('save', path, cause);
  }
  // Makes the rename durable. Windows and some file systems cannot sync a folder.
  await open(dirname(target))
    .then((folder) => folder.sync().finally(() => folder.close()))
    .catch(() => undefined);
}

async function writeAndSync(
  path: string,
  chunks: Iterable<Uint8Array>,
  mode: number | undefined,
  signal: AbortSignal | undefined,
): Promise<void> {
  const file = await open(path, 'wx', mode);
  try {
    if (mode !== undefined) await file.chmod(mode);
    for (const chunk of chunks) {
      throwIfAborted(signal);
      await file.writeFile(chunk);
    }
    await file.sync();
  } finally {
    await file.close();
  }
}
