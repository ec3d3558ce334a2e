import { access, readFile } from 'node:fs/promises';
import { dirname, extname, isAbsolute, join } from 'node:path';

import { messageOf, NbnnError } from '../core/errors';
import { mapOrdered } from '../core/map-ordered';
import { hasImageExtension } from './formats';
import { type LabelRow, parseLabelsTable } from './labels-table';
import type { FileExample, Warn } from './types';

/** Whether a path is named like a labels file. */
export function isLabelsFile(path: string): boolean {
  return ['.csv', '.tsv'].includes(extname(path).toLowerCase());
}

/** Reads a CSV file of image and label. Its paths are relative to its own folder. */
export async function readLabelsFile(path: string, warn?: Warn): Promise<FileExample[]> {
  const file = await readFile(path);
  try {
    const rows = await locateImages(await parseLabelsTable(file), dirname(path));
    const examples = withoutRepeats(rows);
    if (examples.length < rows.length) {
      warn?.(`Left out ${rows.length - examples.length} repeated row(s) of ${path}`);
    }
    return examples;
  } catch (cause) {
    const message = `Cannot use the labels file ${path}: ${messageOf(cause)}`;
    throw new NbnnError('INVALID_DATASET', message, { cause });
  }
}

/** A missing image stays in the list, and is reported when it is read. */
async function locateImages(rows: readonly LabelRow[], folder: string): Promise<LabelRow[]> {
  const [first] = rows;
  if (!first) throw new Error('it lists no images');
  const located: LabelRow[] = [];
  let missing = 0;
  const lookUps = mapOrdered(rows, async (row) => ({
    row,
    found: await findFile(row.image, folder),
  }));
  for await (const { row, found } of lookUps) {
    if (!found && !hasImageExtension(row.image)) throw notFound(row, folder);
    if (!found) missing++;
    located.push({ ...row, image: found ?? inFolder(row.image, folder) });
  }
  if (missing === rows.length) throw notFound(first, folder);
  return located;
}

/** A file written on another system may spell its separators or its accents differently. */
async function findFile(written: string, folder: string): Promise<string | undefined> {
  const slashed = written.replaceAll('\\', '/');
  for (const name of new Set([written, slashed.normalize('NFC'), slashed.normalize('NFD')])) {
    const path = inFolder(name, folder);
    const exists = await access(path).then(
      () => true,
      () => false,
    );
    if (exists) return path;
  }
  return undefined;
}

function inFolder(name: string, folder: string): string {
  return isAbsolute(name) ? name : join(folder, name);
}

function notFound({ line, image }: LabelRow, folder: string): Error {
  return new Error(
    `line ${line} names "${image}", but there is no ${inFolder(image, folder)}. ` +
      "Give each image's path from the labels file's folder, with its extension",
  );
}

function withoutRepeats(rows: readonly LabelRow[]): FileExample[] {
  const firstRows = new Map<string, LabelRow>();
  for (const row of rows) {
    const first = firstRows.get(row.image) ?? row;
    if (first.label !== row.label) {
      throw new Error(
        `${row.image} is "${first.label}" on line ${first.line} and "${row.label}" on line ` +
          `${row.line}: an image has one label`,
      );
    }
    firstRows.set(row.image, first);
  }
  return Array.from(firstRows.values(), ({ image, label }) => ({ image, label }));
}
