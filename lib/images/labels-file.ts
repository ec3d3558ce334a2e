import { messageOf, NbnnError } from '../core/errors';
import { type LabelRow, readLabelsTable } from './labels-table';
import { locateImages } from './locate';
import type { FileExample } from './types';

/** A labels file that has been read. */
export interface LabelsFile {
  path: string;
  examples: FileExample[];
  /** Whether no heading says that its labels are labels. */
  isGuess: boolean;
  /** What was left out of it. */
  warnings: string[];
}

/** Reads a table of image and label. Its paths are relative to its own folder. */
export async function readLabelsFile(path: string): Promise<LabelsFile> {
  try {
    const { rows, unlabelled, isGuess } = await readLabelsTable(path);
    if (rows.length === 0) throw new Error('it lists no images');
    const examples = withoutRepeats(await locateImages(rows, path));
    const warnings = Object.entries({ repeated: rows.length - examples.length, unlabelled })
      .filter(([, count]) => count > 0)
      .map(([kind, count]) => `Left out ${count} ${kind} row(s) of ${path}`);
    return { path, examples, isGuess, warnings };
  } catch (cause) {
    if ('syscall' in Object(cause)) throw cause;
    const message = `Cannot use the labels file ${path}: ${messageOf(cause)}`;
    throw new NbnnError('INVALID_DATASET', message, { cause });
  }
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
