import type { Dirent } from 'node:fs';
import { opendir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';

import { hasImageExtension } from './formats';
import { sniffFile } from './open';
import { concatenate, type PathList, pathsIn } from './path-list';

/** The names in one folder, without the clutter of operating systems and tools. */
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

/** Lists one folder, in an order that is the same on every system. */
export async function readFolder(folder: string): Promise<FolderEntries> {
  const entries: FolderEntries = { folders: [], images: [], others: [] };
  for await (const entry of await opendir(folder, { bufferSize: 256 })) {
    const { name } = entry;
    if (name.startsWith('.') || CLUTTER.has(name.toLowerCase())) continue;
    const isPlainImage = entry.isFile() && hasImageExtension(name);
    entries[isPlainImage ? 'images' : await kindOf(entry, join(folder, name))].push(name);
  }
  for (const names of [entries.folders, entries.images, entries.others]) {
    names.sort((a, b) => compare(a.normalize(), b.normalize()) || compare(a, b));
  }
  return entries;
}

/** Every image in and below a folder. A folder that links lead to twice is listed once. */
export async function imagesBelow(folder: string, visited = new Set<string>()): Promise<PathList> {
  const real = await realpath(folder);
  if (visited.has(real)) return [];
  visited.add(real);
  const { folders, images } = await readFolder(folder);
  const lists = [pathsIn(folder, images)];
  for (const child of folders) lists.push(await imagesBelow(join(folder, child), visited));
  return concatenate(lists);
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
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
