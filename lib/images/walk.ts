import type { Dirent } from 'node:fs';
import { opendir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';

import { hasImageExtension } from './formats';
import { isMisnamed, MISNAMED } from './misnamed';
import { sniffFile } from './open';
import { concatenate, type PathList, pathsIn } from './path-list';
import type { Warn } from './types';

/** The folders and images in one folder, without the clutter of operating systems and tools. */
export interface FolderEntries {
  folders: string[];
  images: string[];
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
export async function readFolder(folder: string, warn?: Warn): Promise<FolderEntries> {
  const entries: FolderEntries = { folders: [], images: [] };
  for await (const entry of await opendir(folder, { bufferSize: 256 })) {
    const { name } = entry;
    if (name.startsWith('.') || CLUTTER.has(name.toLowerCase())) continue;
    if (entry.isDirectory() && isMisnamed(join(folder, name))) {
      warn?.(`Left out the folder ${join(folder, name)}: ${MISNAMED}`);
      continue;
    }
    const isPlainImage = entry.isFile() && hasImageExtension(name);
    const kind = isPlainImage ? 'images' : await kindOf(entry, join(folder, name));
    if (kind) entries[kind].push(name);
  }
  for (const names of [entries.folders, entries.images]) {
    names.sort((a, b) => compare(a.normalize(), b.normalize()) || compare(a, b));
  }
  return entries;
}

/** Every image in and below a folder. A folder that links lead to twice is listed once. */
export async function imagesBelow(
  folder: string,
  warn?: Warn,
  visited = new Set<string>(),
): Promise<PathList> {
  const real = await realpath(folder);
  if (visited.has(real)) return [];
  visited.add(real);
  const { folders, images } = await readFolder(folder, warn);
  const lists = [pathsIn(folder, images)];
  for (const child of folders) lists.push(await imagesBelow(join(folder, child), warn, visited));
  return concatenate(lists);
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

async function kindOf(entry: Dirent, path: string): Promise<keyof FolderEntries | undefined> {
  try {
    const target = entry.isFile() || entry.isDirectory() ? entry : await stat(path);
    if (target.isDirectory()) return 'folders';
    const isImage = hasImageExtension(path) || (target.isFile() && (await sniffFile(path)));
    return isImage ? 'images' : undefined;
  } catch {
    // A broken link or a locked file may be an image. Decoding will report it with its cause.
    return 'images';
  }
}
