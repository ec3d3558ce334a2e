import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

/** Holds the data sets, the peers' indexes and the raw results. */
export const CACHE = process.env.NBNN_CACHE ?? join(homedir(), '.cache', 'nbnn');

/** A path in the folder of real data. */
export function dataFolder(...path: string[]): string {
  const data = process.env.NBNN_DATA;
  if (!data) throw new Error(`Set NBNN_DATA to the folder that holds ${path[0]}`);
  return join(data, ...path);
}

/** Makes the file unless it exists. An interrupted `make` leaves nothing that counts as made. */
export async function cachedFile(
  path: string,
  make: (path: string) => Promise<unknown>,
): Promise<string> {
  if (!existsSync(path)) {
    const partial = `${path}.${process.pid}.partial`;
    await mkdir(dirname(path), { recursive: true });
    await make(partial);
    await rename(partial, path);
  }
  return path;
}

export async function cachedJson<T>(path: string, make: () => Promise<T>): Promise<T> {
  await cachedFile(path, async (partial) => writeFile(partial, JSON.stringify(await make())));
  return JSON.parse(await readFile(path, 'utf8')) as T;
}

export async function readInt32s(path: string): Promise<Int32Array> {
  return new Int32Array(new Uint8Array(await readFile(path)).buffer);
}
