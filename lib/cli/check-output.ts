import { access, constants, realpath, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { fileError, NbnnError } from '../core/errors';
import { usageError } from './flags';

function locate(path: string): Promise<string> {
  return realpath(path).catch(() => resolve(path));
}

/** Refuses to write `path` if it is one of the command's other files, under any name. */
export async function checkDistinct(
  flag: string,
  path: string,
  others: readonly (string | undefined)[],
): Promise<void> {
  const target = await locate(path);
  for (const other of others) {
    if (other && (await locate(other)) === target) {
      throw usageError(`${flag} would overwrite ${other}`);
    }
  }
}

/** Fails now if a file cannot be written, and not after an hour of work. */
export async function checkWritable(path: string): Promise<void> {
  if ((await stat(path).catch(() => undefined))?.isDirectory()) {
    throw new NbnnError('IO_ERROR', `Cannot write ${path}: it is a folder`);
  }
  await access(dirname(path), constants.W_OK).catch((cause: unknown) => {
    throw fileError('write', path, cause);
  });
}
