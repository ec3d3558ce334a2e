import { realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';

import { fileError, NbnnError } from '../core/errors';
import { checkPath } from '../core/validate';
import { examplesOf, labelsOfFolders, labelsOfImages } from './find-labels';
import { hasImageExtension } from './formats';
import { readLabelsFile } from './labels-file';
import { isLabelsFile } from './labels-table';
import { isMisnamed, MISNAMED } from './misnamed';
import { concatenate, type PathList } from './path-list';
import { splitsAmong } from './split-names';
import { emitWarning, type FileExample, type Warn } from './types';
import { imagesBelow, readFolder } from './walk';

/** Options of {@link loadImageFolder}. */
export interface FolderOptions {
  /** Told of what is left out, such as an empty class. Default: `process.emitWarning`. */
  onWarning?: Warn;
}

/**
 * Lists labelled images, in a stable order, without decoding them. `path` is a folder with one
 * sub-folder for each class, a CSV or JSON Lines file of image and label, or a folder whose
 * images such a file labels.
 */
export async function loadImageFolder(
  path: string,
  { onWarning = emitWarning }: FolderOptions = {},
): Promise<FileExample[]> {
  return withFileErrors(path, async () => {
    if ((await stat(path)).isDirectory()) return readClassFolders(path, onWarning);
    if (isLabelsFile(path)) return examplesOf(await readLabelsFile(path), onWarning);
    throw badLayout(`${path} is neither a folder nor a labels file.`, dirname(path));
  });
}

/**
 * Expands folders and labels files into the paths of their images. Other paths are kept as they
 * are, so that a missing image is reported in its turn.
 */
export async function listImages(
  paths: readonly string[],
  warn: Warn = emitWarning,
): Promise<PathList> {
  const lists: PathList[] = [];
  for (const path of paths) lists.push(await withFileErrors(path, () => expand(path, warn)));
  return concatenate(lists);
}

async function expand(path: string, warn: Warn): Promise<PathList> {
  const stats = hasImageExtension(path) ? await stat(path).catch(() => null) : await stat(path);
  if (stats?.isDirectory()) {
    const images = await imagesBelow(path, warn);
    if (images.length === 0) throw new NbnnError('INVALID_DATASET', `${path} holds no images`);
    return images;
  }
  if (!isLabelsFile(path)) return [path];
  return (await readLabelsFile(path)).examples.map(({ image }) => image);
}

async function readClassFolders(root: string, warn: Warn): Promise<FileExample[]> {
  const { folders, images } = await readFolder(root, warn);
  const listed = await (folders.length > 0
    ? labelsOfFolders(root, folders, warn)
    : labelsOfImages(root, warn));
  if (listed) return listed;
  if (folders.length === 0) {
    const content = images.length > 0 ? 'images but no sub-folders' : 'no images';
    throw badLayout(`${root} holds ${content}.`, root);
  }
  refuseSplits(root, folders);
  if (images.length > 0) {
    warn(
      `Left out ${images.length} image(s) that are in no class folder, such as ${join(root, images[0])}`,
    );
  }

  const classes: FileExample[][] = [];
  const realRoot = await realpath(root);
  for (const name of folders) {
    const folder = join(root, name);
    const label = name.normalize();
    // A link back to the root must not pull the other classes into this one.
    const members = await imagesBelow(folder, warn, new Set([realRoot]));
    if (members.length === 0) warn(`Left out the class "${label}": ${folder} holds no images`);
    else classes.push(Array.from(members, (image) => ({ image, label })));
  }
  if (classes.length === 0) throw badLayout(`The sub-folders of ${root} hold no images.`, root);
  return classes.flat();
}

/** `train` beside `test` is a data set's split. Beside `bus` and `tram` it is a class. */
function refuseSplits(root: string, folders: readonly string[]): void {
  const [training, heldOut] = splitsAmong(folders) ?? [];
  if (!training || !heldOut) return;
  throw new NbnnError(
    'INVALID_DATASET',
    `${root} holds a training and a test folder, not classes. Pass them one by one, as in:\n` +
      `  nbnn evaluate ${join(root, training)} ${join(root, heldOut)}\n` +
      `  loadImageFolder(${JSON.stringify(join(root, training))})`,
  );
}

function badLayout(problem: string, root: string): NbnnError {
  return new NbnnError(
    'INVALID_DATASET',
    `${problem} Put each class in a folder of its own:\n` +
      `  ${join(root, 'cat', '1.jpg')}\n  ${join(root, 'dog', '2.jpg')}\n` +
      'or pass a CSV file with the columns image and label.',
  );
}

async function withFileErrors<T>(path: string, read: () => Promise<T>): Promise<T> {
  checkPath('path', path);
  try {
    return await read();
  } catch (cause) {
    if (isMisnamed(path)) throw new NbnnError('IO_ERROR', `Cannot read ${path}: ${MISNAMED}`);
    throw fileError('read', (cause as NodeJS.ErrnoException).path ?? path, cause);
  }
}
