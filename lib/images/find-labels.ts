// Decides whether the images of a folder are labelled by a file, or by the sub-folders they are in.
import { readdir } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';

import { fileError, NbnnError } from '../core/errors';
import { type LabelsFile, readLabelsFile } from './labels-file';
import { isLabelsFile, NoLabels } from './labels-table';
import { isInside } from './path-list';
import { splitsAmong } from './split-names';
import type { FileExample, Warn } from './types';

/** The labels files in one folder, and why its other tables cannot be used. */
interface Found {
  files: LabelsFile[];
  errors: NbnnError[];
}

/** The examples of a folder of images with no classes in it, by a labels file in it or beside it. */
export async function labelsOfImages(root: string, warn: Warn): Promise<FileExample[] | undefined> {
  const inside = await labelsFilesIn(root);
  const files = inside.files.length > 0 ? inside.files : await labelsFilesBeside(root);
  if (files.length > 0) return examplesOf(onlyOne(files, root), warn);
  const error = inside.errors.find(isAboutLabels) ?? inside.errors.at(0);
  if (error) throw error;
  return undefined;
}

/**
 * The examples of a folder with sub-folders, by a labels file beside them or by one in each.
 * Gives nothing where the sub-folders are the classes or the splits.
 */
export async function labelsOfFolders(
  root: string,
  folders: readonly string[],
  warn: Warn,
): Promise<FileExample[] | undefined> {
  const overruling = async (folder: string): Promise<LabelsFile[]> => {
    const { files, errors } = await labelsFilesIn(folder);
    for (const error of files.length > 0 ? [] : errors.filter(isAboutLabels)) warn(error.message);
    const chosen = files.filter((file) => overrulesFolders(file, root, folders, warn));
    return chosen.length > 0 ? [onlyOne(chosen, folder)] : [];
  };
  const files = await overruling(root);
  if (files.length === 0 && !splitsAmong(folders)) {
    for (const name of folders) files.push(...(await overruling(join(root, name))));
    if (files.length > 0 && files.length < folders.length) {
      warn(keptFolders(root, files[0].path));
      return undefined;
    }
  }
  if (files.length === 0) return undefined;

  const examples = files.flatMap((file) => examplesOf(file, warn));
  if (folders.length > 1 && !splitsAmong(folders)) {
    warn(
      `Took the labels from ${files[0].path}, not from the folders ${folders.slice(0, 3).join(', ')}. ` +
        'Images that no labels file lists are left out. If the folders are the classes, move the file away',
    );
  }
  return examples;
}

function overrulesFolders(
  { path, examples, isGuess }: LabelsFile,
  root: string,
  folders: readonly string[],
  warn: Warn,
): boolean {
  const fold = (name: string): string => name.normalize().toLowerCase();
  const homes = examples.map(({ image }) => relative(root, image).split(sep)[0]);
  const names = new Set(folders.map(fold));
  const used = [...new Set(homes)].filter((home) => names.has(fold(home)));
  if (splitsAmong(used)) return false;
  if (examples.every(({ label }, at) => fold(label) === fold(homes[at]))) return false;
  if (folders.length === 1 || splitsAmong(folders)) return true;
  // A file whose labels are the folders' names may hold predictions, and is not trusted over them.
  const namesFolders = examples.every(({ label }) => names.has(fold(label)));
  const isDoubtful = used.length > 0 && (namesFolders || (isGuess && used.length > 1));
  if (isDoubtful) warn(keptFolders(root, path));
  return !isDoubtful;
}

function keptFolders(root: string, file: string): string {
  return `Took the sub-folders of ${root} for the classes. For the labels in ${file}, pass that file`;
}

async function labelsFilesIn(folder: string): Promise<Found> {
  const found: Found = { files: [], errors: [] };
  const names = await readdir(folder).catch(() => []);
  // Kaggle's sample submission has the form of a labels file, with made-up labels.
  for (const name of names
    .filter((name) => isLabelsFile(name) && !/^\.|submission/i.test(name))
    .sort()) {
    const path = join(folder, name);
    await readLabelsFile(path).then(
      (file) => found.files.push(file),
      (error: unknown) => found.errors.push(fileError('read', path, error)),
    );
  }
  return found;
}

/** The labels files of the parent folder, with only their images that are in `root`. */
async function labelsFilesBeside(root: string): Promise<LabelsFile[]> {
  const { files } = await labelsFilesIn(join(root, '..'));
  return files
    .map((file) => ({
      ...file,
      examples: file.examples.filter(({ image }) => isInside(root, image)),
    }))
    .filter(({ examples }) => examples.length > 0);
}

function isAboutLabels(error: NbnnError): boolean {
  return !(error.cause instanceof NoLabels);
}

function onlyOne([file, rival]: readonly LabelsFile[], folder: string): LabelsFile {
  if (!rival) return file;
  throw new NbnnError(
    'INVALID_DATASET',
    `Both ${file.path} and ${rival.path} label images of ${folder}. Pass the one that you mean`,
  );
}

/** The examples of a labels file, after its warnings. */
export function examplesOf({ examples, warnings }: LabelsFile, warn: Warn): FileExample[] {
  for (const warning of warnings) warn(warning);
  return examples;
}
