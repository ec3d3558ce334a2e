// hnswlib-node's readIndexSync and writeIndexSync, which hold the whole file in one Buffer.
import { randomUUID } from 'node:crypto';
import {
  existsSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { fileError, NbnnError } from '../../core/errors';
import { type Container, type Contents, decodeContainer, encodeContainer } from '../../storage';

/** Node's synchronous calls read and write no more at once. */
const MAX_BYTES = 2 ** 31 - 1;

function checkSize(path: string, bytes: number): void {
  if (bytes <= MAX_BYTES) return;
  throw new NbnnError(
    'LIMIT_EXCEEDED',
    `${path} is over 2 GiB: use readIndex and writeIndex, without Sync`,
  );
}

export function openAtOnce(path: string): Container {
  checkSize(path, statSync(path).size);
  try {
    return decodeContainer(readFileSync(path), 'index');
  } catch (cause) {
    throw new Error(`Cannot read ${path}: ${(cause as Error).message}`, { cause });
  }
}

/** A failure leaves the earlier file whole. */
export function saveAtOnce(path: string, contents: Contents): void {
  const bytes = encodeContainer('index', contents);
  checkSize(path, bytes.length);
  const target = existsSync(path) ? realpathSync(path) : path;
  const existing = statSync(target, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) throw fileError('save', path, 'it is not a regular file');
  const temporary = join(dirname(target), `.nbnn-${randomUUID()}.tmp`);
  try {
    writeFileSync(temporary, bytes, { flag: 'wx', mode: existing?.mode, flush: true });
    renameSync(temporary, target);
  } catch (cause) {
    rmSync(temporary, { force: true });
    throw fileError('save', path, cause);
  }
}
