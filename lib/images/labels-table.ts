import { parse } from 'csv-parse/sync';

import { hasImageExtension } from './formats';

/** One row of a labels file. */
export interface LabelRow {
  /** Where it ends in the file, counted from 1. */
  line: number;
  image: string;
  label: string;
}

interface Row {
  line: number;
  cells: string[];
}

/** Which rows and columns of a table hold the images and labels. */
interface Layout {
  rows: Row[];
  image: number;
  label: number;
  width: number;
}

const DELIMITERS = [',', ';', '\t', '|'];
// Tested against a heading's letters in lower case, the best match first.
const IMAGE_HEADINGS = [/^images?$/, /^(image|img|photo|picture)?(file)?(path|name)?s?$/];
const LABEL_HEADINGS = [/^labels?$/, /^(label|class|category|target|tag)(name)?$/];

/**
 * Finds the images and labels in a CSV file: under their headings, in any order and beside other
 * columns, or as the only two columns. Errors give the cause and leave out the file's name.
 */
export async function parseLabelsTable(file: Buffer): Promise<LabelRow[]> {
  let syntaxError: unknown;
  for (const delimiter of DELIMITERS) {
    const rows: Row[] = [];
    try {
      parse(file, {
        delimiter,
        bom: true,
        record_delimiter: ['\r\n', '\n', '\r'],
        relax_column_count: true,
        trim: true,
        on_record: (cells, { lines }) => {
          rows.push({ line: lines, cells: cells.map((cell) => cell.replaceAll('\0', '').trim()) });
          return null;
        },
      });
    } catch (error) {
      syntaxError ??= error;
      continue;
    }
    const filled = rows.filter(({ cells }) => usedWidth(cells) > 0);
    const layout = layoutByHeadings(filled) ?? layoutByContent(filled);
    if (layout) return layout.rows.map((row) => readRow(row, layout, delimiter));
  }
  if (syntaxError instanceof Error) throw syntaxError;
  throw new Error('it has no columns headed "image" and "label"');
}

function layoutByHeadings(rows: readonly Row[]): Layout | undefined {
  for (const [index, { cells }] of rows.entries()) {
    if (cells.some(hasImageExtension)) return undefined;
    const images = columnsHeaded(cells, IMAGE_HEADINGS);
    const labels = columnsHeaded(cells, LABEL_HEADINGS);
    const [image] = images;
    const [label] = labels;
    if (image === undefined || label === undefined) continue;
    for (const [role, columns] of Object.entries({ image: images, label: labels })) {
      if (columns.length === 1) continue;
      const names = columns.map((column) => `"${cells[column]}"`).join(' and ');
      throw new Error(`${names} could each be the ${role}: head exactly one column "${role}"`);
    }
    // Files that were joined repeat their headings.
    const body = rows.slice(index + 1).filter((row) => row.cells[image] !== cells[image]);
    return { rows: body, image, label, width: cells.length };
  }
  return undefined;
}

function columnsHeaded(cells: readonly string[], patterns: readonly RegExp[]): number[] {
  const headings = cells.map((cell) => cell.toLowerCase().replace(/[\s_#.-]/g, ''));
  const matches = patterns.map((pattern) =>
    headings.flatMap((heading, column) => (heading && pattern.test(heading) ? [column] : [])),
  );
  return matches.find((columns) => columns.length > 0) ?? [];
}

/** Of two columns, the one that holds file names is the image. Rows above the first are titles. */
function layoutByContent(rows: readonly Row[]): Layout | undefined {
  const start = rows.findIndex(({ cells }) => cells.some(hasImageExtension));
  const first = rows[start];
  if (!first || usedWidth(first.cells) !== 2) return undefined;
  const image = first.cells.findIndex(hasImageExtension);
  const heading = rows[start - 1]?.cells[1 - image];
  if (heading && columnsHeaded([heading], LABEL_HEADINGS).length === 0) {
    throw new Error(`no column is headed "label". If "${heading}" holds the labels, head it so`);
  }
  return { rows: rows.slice(start), image, label: 1 - image, width: 2 };
}

function readRow({ line, cells }: Row, layout: Layout, delimiter: string): LabelRow {
  if (usedWidth(cells) > layout.width) {
    throw new Error(
      `line ${line} has ${usedWidth(cells)} values for ${layout.width} columns: ` +
        `put quotes around a value that holds ${JSON.stringify(delimiter)}`,
    );
  }
  const image = cells[layout.image] ?? '';
  // Labels that look the same are one class.
  const label = (cells[layout.label] ?? '').normalize().replace(/\p{Zs}/gu, ' ');

  if (!image) throw new Error(`line ${line} has no image`);
  if (!label) throw new Error(`line ${line} has no label for "${image}"`);
  if (`${image}${label}`.includes('\uFFFD')) {
    throw new Error(`line ${line} ("${image}", "${label}") is not UTF-8: save it as "CSV UTF-8"`);
  }
  return { line, image, label };
}

/** The number of cells up to the last that is not empty. */
function usedWidth(cells: readonly string[]): number {
  return cells.findLastIndex((cell) => cell !== '') + 1;
}
