import type { Dirent } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';

import { hasImageExtension } from './formats';
import { sniffFile } from './open';

/** What one folder holds, without the clutter of operating systems and tools. */
export interface FolderEntries {
  folders: string[];
  images: string[];
  /** Files that are not images. */
  others: string[];
}

const CLUTTER = new Set(
  [
    '__MACOSX',
    '__pycache__',
    '@eaDir',
    '$RECYCLE.BIN',
    'System Volume Information',
    'lost+found',
    'Thumbs.db',
    'desktop.ini',
  ].map((name) => name.toLowerCase()),
);

/** Lists one folder, as paths in an order that is the same on every system. */
export async function readFolder(folder: string): Promise<FolderEntries> {
  const entries = (await readdir(folder, { withFileTypes: true }))
    .filter(({ name }) => !name.startsWith('.') && !CLUTTER.has(name.toLowerCase()))
    .map((entry) => ({ entry, key: entry.name.normalize() }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
  const sorted: FolderEntries = { folders: [], images: [], others: [] };
  for (const { entry } of entries) {
    const path = join(folder, entry.name);
    sorted[await kindOf(entry, path)].push(path);
  }
  return sorted;
}

/** Every image in and below a folder. A folder that links lead to twice is listed once. */
export async function imagesBelow(folder: string, visited = new Set<string>()): Promise<string[]> {
  const real = await realpath(folder);
  if (visited.has(real)) return [];
  visited.add(real);
  const { folders, images } = await readFolder(folder);
  const lists = [images];
  for (const child of folders) lists.push(await imagesBelow(child, visited));
  return lists.flat();
}

async function kindOf(entry: Dirent, path: string): Promise<keyof FolderEntries> {
  try {
    const target = entry.isFile() || entry.isDirectory() ? entry : await stat(path);
    if (target.isDirectory()) return 'folders';
    const isImage = hasImageExtension(path) || (target.isFile() && (await sniffFile(path)));
    return isImage ? 'images' : 'others';
  } catch {
    // A broken link or a locked file may be an image. Decoding will report it with its cause.
    return 'images';
  }
}
