import { basename } from 'node:path';

import { collect } from '../core/collect';
import { readCsvRows, readJsonValues, type Row, rowOf, sampleCsv } from '../core/table';
import { hasImageExtension } from './formats';

/** One row of a labels file. */
export interface LabelRow {
  /** Where it ends in the file, counted from 1. */
  line: number;
  image: string;
  label: string;
}

/** The content of a labels file. */
export interface LabelsTable {
  rows: LabelRow[];
  /** How many rows of a one-hot table mark no class. */
  unlabelled: number;
  /** Whether the labels are from a column that is only known to be the one beside the images. */
  isGuess: boolean;
}

/** The error for a table that is about something else than the labels of images. */
export class NoLabels extends Error {}

/** Which rows and columns of a table hold the images and labels. */
interface Layout {
  /** The number of rows above the first image. */
  start: number;
  heading?: readonly string[];
  image: number;
  /** One column of labels, or a column of 0 and 1 for each class. */
  label: number | number[];
  isGuess?: boolean;
}

// Tested against a heading's letters in lower case, the best match first.
const IMAGE_HEADINGS = [
  /^images?$/,
  /^(image|img|photo|picture)?(file)?(path|name)?s?$/,
  /^(image|img|photo|picture|file)id$/,
  /^id(code)?$/,
];
const LABEL_HEADINGS = [
  /^labels?$/,
  /^(label|class|category|target|tag)(name)?$/,
  /^((label|class|category)id|species|breed|diagnosis|dx)$/,
];
const NOT_LABELS =
  /^(score|caption|text|prompt|description|url|width|height|size|date|split|fold|mask.*)s?$/;

const DELIMITERS = [',', ';', '\t', '|'];
/** So many rows are enough to tell what the columns are. */
const SAMPLE_ROWS = 1000;

const ROBOFLOW_FILE = '_classes.csv';
const ROBOFLOW_NO_CLASS = 'Unlabeled';

/** Whether a path is named like a labels file. */
export function isLabelsFile(path: string): boolean {
  return /\.([ct]sv|jsonl)$/i.test(path);
}

/**
 * Finds the images and labels in a CSV or JSON Lines file: under their headings, in any order and
 * beside other columns, or as the only two columns. Errors leave out the file's name.
 */
export async function readLabelsTable(path: string): Promise<LabelsTable> {
  const isOneHot = basename(path) === ROBOFLOW_FILE;
  const failures: unknown[] = [];
  if (/\.jsonl$/i.test(path)) {
    const rows = await jsonRows(path);
    const layout = findLayout(rows.slice(0, SAMPLE_ROWS), isOneHot);
    if (layout) return labelsIn(rows, layout);
  } else {
    for (const delimiter of DELIMITERS) {
      const { dialect, rows: sample, failure } = await sampleCsv(path, { delimiter }, SAMPLE_ROWS);
      if (failure) failures.push(failure);
      const layout = failure ? undefined : findLayout(sample, isOneHot);
      if (layout) return labelsIn(await collect(readCsvRows(path, dialect)), layout, delimiter);
    }
  }
  throw failures[0] ?? new NoLabels('it has no columns headed "image" and "label"');
}

/** The objects of a JSON Lines file as a table, whose first row is their keys. */
async function jsonRows(path: string): Promise<Row[]> {
  const records = await collect(readJsonValues(path));
  const keys = [...new Set(records.flatMap(({ value }) => Object.keys(Object(value) as object)))];
  const body = records.map(({ line, value }) => {
    const byKey = new Map(Object.entries(Object(value) as object));
    return rowOf(
      line,
      keys.map((key) => textOf(byKey.get(key))),
    );
  });
  return [rowOf(0, keys), ...body];
}

function textOf(value: unknown): string {
  if (Array.isArray(value) && value.length < 2) return textOf(value[0]);
  if (value === null || value === undefined) return '';
  return typeof value === 'string' ? value.trim() : JSON.stringify(value);
}

function findLayout(sample: readonly Row[], isOneHot: boolean): Layout | undefined {
  return (
    layoutByHeadings(sample, (cells, body, image) => namedLabels(cells, body, image, isOneHot)) ??
    layoutByHeadings(sample, onlyOtherColumn) ??
    layoutByContent(sample)
  );
}

type LabelFinder = (
  heading: readonly string[],
  body: readonly Row[],
  image: number,
) => Pick<Layout, 'label' | 'isGuess'> | undefined;

function layoutByHeadings(rows: readonly Row[], findLabels: LabelFinder): Layout | undefined {
  for (const [index, { cells }] of rows.entries()) {
    if (cells.some(hasImageExtension)) return undefined;
    const images = columnsHeaded(cells, IMAGE_HEADINGS);
    const [image] = images;
    if (image === undefined) continue;
    const labels = findLabels(cells, bodyOf(rows, index + 1, image, cells), image);
    if (!labels) continue;
    return { start: index + 1, heading: cells, image: single('image', images, cells), ...labels };
  }
  return undefined;
}

/** Files that were joined repeat their headings. */
function bodyOf(
  rows: readonly Row[],
  start: number,
  image: number,
  heading?: readonly string[],
): Row[] {
  return rows.slice(start).filter(({ cells }) => !heading || cells[image] !== heading[image]);
}

/** The columns with a heading, but for the image's and a row number's. */
function otherColumns(heading: readonly string[], image: number): number[] {
  const isOther = (at: number): boolean => at !== image && !/^(id|unnamed: 0|)$/i.test(heading[at]);
  return [...heading.keys()].filter(isOther);
}

/** Whether a cell of a one-hot table is on, or `undefined` if it is neither on nor off. */
function markOf(cell = ''): boolean | undefined {
  if (/^(true|false)$/i.test(cell)) return cell.toLowerCase() === 'true';
  return cell !== '' && [0, 1].includes(Number(cell)) ? Number(cell) === 1 : undefined;
}

function namedLabels(
  heading: readonly string[],
  body: readonly Row[],
  image: number,
  isOneHot: boolean,
): ReturnType<LabelFinder> {
  const named = columnsHeaded(heading, LABEL_HEADINGS);
  const others = otherColumns(heading, image);
  // A stray value in a column of marks is reported with its line, when the rows are read.
  const marked = others.filter(
    (column) =>
      2 * body.filter(({ cells }) => markOf(cells[column]) !== undefined).length > body.length,
  );
  if (isOneHot && marked.length > 0) return { label: marked };
  if (marked.length > 1 && marked.length === others.length) {
    if (named.length === 0) return { label: marked };
    if (body.every(({ cells }) => marked.filter((column) => markOf(cells[column])).length === 1)) {
      throw new Error(
        `"${heading[named[0]]}" could hold the labels, or ${quoted(others, heading)} could each be ` +
          `a class. Remove the other columns for the first, or name the file ${ROBOFLOW_FILE} for the second`,
      );
    }
  }
  return named.length > 0 ? { label: single('label', named, heading) } : undefined;
}

function onlyOtherColumn(
  heading: readonly string[],
  body: readonly Row[],
  image: number,
): ReturnType<LabelFinder> {
  const others = otherColumns(heading, image);
  if (others.length === 0 || body.length === 0) return undefined;
  const likely = others.filter(
    (column) =>
      !NOT_LABELS.test(lettersOf(heading[column])) &&
      !body.some(({ cells }) => /^-?\d*\.\d*[1-9]/.test(cells[column] ?? '')),
  );
  if (likely.length === 1) return { label: likely[0], isGuess: true };
  const names = quoted(likely.length > 0 ? likely : others, heading, 'or');
  throw new (likely.length > 0 ? Error : NoLabels)(
    `no column is headed "label". If ${names} holds the labels, head it so`,
  );
}

function single(role: string, columns: number[], heading: readonly string[]): number {
  if (columns.length === 1) return columns[0];
  throw new Error(
    `${quoted(columns, heading)} could each be the ${role}: head exactly one column "${role}"`,
  );
}

function quoted(columns: readonly number[], heading: readonly string[], word = 'and'): string {
  return columns.map((column) => `"${heading[column]}"`).join(` ${word} `);
}

function lettersOf(heading: string): string {
  return heading.toLowerCase().replace(/[\s_#.-]/g, '');
}

function columnsHeaded(cells: readonly string[], patterns: readonly RegExp[]): number[] {
  const headings = cells.map(lettersOf);
  const matches = patterns.map((pattern) =>
    headings.flatMap((heading, column) => (heading && pattern.test(heading) ? [column] : [])),
  );
  return matches.find((columns) => columns.length > 0) ?? [];
}

/** Of two columns, the one that holds file names is the image. Rows above the first are titles. */
function layoutByContent(rows: readonly Row[]): Layout | undefined {
  const start = rows.findIndex(({ cells }) => cells.some(hasImageExtension));
  const first = rows[start];
  if (!first || first.cells.length !== 2) return undefined;
  const image = first.cells.findIndex(hasImageExtension);
  const heading = rows[start - 1]?.cells[1 - image];
  if (heading && columnsHeaded([heading], LABEL_HEADINGS).length === 0) {
    throw new Error(`no column is headed "label". If "${heading}" holds the labels, head it so`);
  }
  return { start, image, label: 1 - image, isGuess: !heading };
}

function labelsIn(table: readonly Row[], layout: Layout, delimiter?: string): LabelsTable {
  const { start, heading, image, label, isGuess = false } = layout;
  // A column of notes may have no heading.
  const width = heading ? table[start - 1].width : 2;
  const body = bodyOf(table, start, image, heading);
  const rows = body.flatMap((row) => {
    if (row.cells.length > width) {
      throw new Error(
        `line ${row.line} has ${row.cells.length} values for ${width} columns: ` +
          `put quotes around a value that holds ${JSON.stringify(delimiter)}`,
      );
    }
    const text = Array.isArray(label) ? markedClass(row, label, heading) : (row.cells[label] ?? '');
    return text === undefined ? [] : checkedRow(row.line, row.cells[image] ?? '', text);
  });
  return { rows, unlabelled: body.length - rows.length, isGuess };
}

function markedClass(
  { line, cells }: Row,
  columns: readonly number[],
  heading: readonly string[] = [],
): string | undefined {
  const marked = columns.filter((column) => markOf(cells[column]) !== false);
  const odd = marked.find((column) => !markOf(cells[column]));
  if (odd !== undefined) {
    throw new Error(`line ${line} has "${cells[odd] ?? ''}" for "${heading[odd]}", not 0 or 1`);
  }
  if (marked.length > 1) {
    throw new Error(`line ${line} marks ${quoted(marked, heading)}: an image has one label`);
  }
  return heading[marked[0]] === ROBOFLOW_NO_CLASS ? undefined : heading[marked[0]];
}

function checkedRow(line: number, image: string, text: string): LabelRow {
  // Labels that look the same are one class.
  const label = text.normalize().replace(/\p{Zs}/gu, ' ');
  if (!image) throw new Error(`line ${line} has no image`);
  if (!label) throw new Error(`line ${line} has no label for "${image}"`);
  if (/^\[.*,.*\]$|^\{.*\}$/.test(label)) {
    throw new Error(`line ${line} gives "${image}" the labels ${label}: an image has one label`);
  }
  if (`${image}${label}`.includes('\uFFFD')) {
    throw new Error(`line ${line} ("${image}", "${label}") is not UTF-8: save it as "CSV UTF-8"`);
  }
  return { line, image, label };
}
