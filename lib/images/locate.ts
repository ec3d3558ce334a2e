import { stat } from 'node:fs/promises';
import { basename, dirname, extname, isAbsolute, join, relative, sep } from 'node:path';

import { mapOrdered } from '../core/map-ordered';
import { hasImageExtension } from './formats';
import type { LabelRow } from './labels-table';
import { splitNamedIn } from './split-names';
import { imagesBelow } from './walk';

/**
 * Gives the rows of a labels file the paths of their images. A missing image stays in the list,
 * and is reported when it is read.
 */
export async function locateImages(rows: readonly LabelRow[], file: string): Promise<LabelRow[]> {
  const folder = dirname(file);
  let paths: (string | undefined)[] = [];
  for await (const path of mapOrdered(rows, ({ image }) => findFile(image, folder))) {
    paths.push(path);
  }
  if (paths.some(Boolean)) {
    const stray = rows.find(({ image }, at) => !paths[at] && !hasImageExtension(image));
    if (stray) throw notFound(stray, folder);
  } else {
    paths = await searchBelow(rows, file);
    if (!paths.some(Boolean)) throw notFound(rows[0], folder);
  }
  return rows.map((row, at) => ({ ...row, image: paths[at] ?? inFolder(row.image, folder) }));
}

/** A file written on another system may spell its separators or its accents differently. */
async function findFile(written: string, folder: string): Promise<string | undefined> {
  const slashed = written.replaceAll('\\', '/');
  for (const name of new Set([written, slashed.normalize('NFC'), slashed.normalize('NFD')])) {
    const path = inFolder(name, folder);
    if ((await stat(path).catch(() => undefined))?.isFile()) return path;
  }
  return undefined;
}

/** Kaggle's files name an image without its folder, and often without its extension. */
async function searchBelow(
  rows: readonly LabelRow[],
  file: string,
): Promise<(string | undefined)[]> {
  const folder = dirname(file);
  const byEnding = new Map<string, string[]>();
  for (const path of await imagesBelow(folder)) {
    const parts = relative(folder, path).normalize().split(sep);
    for (const ending of parts.map((_, from) => parts.slice(from).join('/'))) {
      for (const key of new Set([
        ending,
        ending.slice(0, ending.length - extname(ending).length),
      ])) {
        const paths = byEnding.get(key) ?? [];
        byEnding.set(key, paths);
        paths.push(path);
      }
    }
  }
  let matches = rows.map(
    ({ image }) => byEnding.get(image.replaceAll('\\', '/').normalize()) ?? [],
  );

  // Training and test images often share their numbers, and only the training ones have labels.
  const hasRivals = matches.some((paths) => paths.length > 1);
  const split = splitNamedIn(basename(file)) ?? (hasRivals ? 'train' : undefined);
  const isInSplit = (path: string): boolean =>
    splitNamedIn(dirname(relative(folder, path))) === split;
  if (split && matches.some((paths) => paths.some(isInSplit))) {
    matches = matches.map((paths) => paths.filter(isInSplit));
  }
  return matches.map(([path, rival], at) => {
    if (!rival) return path;
    throw new Error(
      `line ${rows[at].line} names "${rows[at].image}", which could be ${path} or ${rival}. ` +
        "Give each image's path from the labels file's folder",
    );
  });
}

function inFolder(name: string, folder: string): string {
  return isAbsolute(name) ? name : join(folder, name);
}

function notFound({ line, image }: LabelRow, folder: string): Error {
  return new Error(
    `line ${line} names "${image}", but there is no ${inFolder(image, folder)}. ` +
      "Give each image's path from the labels file's folder",
  );
}
