import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { fileError } from '../core/errors';
import { openContainer } from '../storage';
import { CHECKSUM_BYTES, type FileKind, PAGE_BYTES } from '../storage/header';

/** Tells index and model files apart by the checksums at their end, a 500th of their size. */
export async function fileDigest(path: string, kind: FileKind): Promise<string> {
  // Another kind of file gets the error that says so.
  (await openContainer(path, kind, { mmap: true })).dispose();
  try {
    const pages = Math.floor((await stat(path)).size / (PAGE_BYTES + CHECKSUM_BYTES));
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(path, { start: pages * PAGE_BYTES }))
      hash.update(chunk as Buffer);
    return hash.digest('hex');
  } catch (cause) {
    throw fileError('read', path, cause);
  }
}
