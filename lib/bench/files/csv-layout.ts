import type { Row } from '../../core/table';
import { itemsOf, looksNumeric, looksPacked } from './cells';
import type { Choice } from './choice';
import { chooseColumns, NOT_A_DIMENSION, type VectorColumns } from './columns';
import { damaged } from './damaged';

/** Where a table keeps its vectors. */
export interface CsvLayout extends VectorColumns {
  /** The line of the first vector. Titles and headings stand above it. */
  firstLine: number;
  /** The row of headings, as the file has it. */
  headingRow?: string[];
  width: number;
}

/** `1,2,3` is too common a vector to be doubted. */
const SHORTEST_HEADING_FROM_ONE = 4;

/** How much of a sample reads as vectors, to choose between delimiters. */
export function countNumbers(sample: readonly Row[]): number {
  const weigh = (cell: string, _: number, cells: string[]): number => {
    if (!looksPacked(cell)) return +looksNumeric(cell);
    if (/[\]}][^\]}]+[\]}]/.test(cell)) return 1;
    if (/[\]})]$/.test(cell)) return cell.length;
    // Alone on its line, a list without brackets is a row that another delimiter would split.
    return cells.length > 1 ? itemsOf(cell).length + 0.5 : 1;
  };
  return sample.flatMap(({ cells }) => cells.map(weigh)).reduce((sum, weight) => sum + weight, 0);
}

/** pandas heads unnamed columns 0, 1, 2 and so on, which could also be a vector. */
function isNumberedHeading({ line, cells }: Row, below: readonly Row[]): boolean {
  const columns = [...cells.keys()].filter((column) => looksNumeric(cells[column]));
  const from = columns.length >= SHORTEST_HEADING_FROM_ONE && +cells[columns[0]] === 1 ? 1 : 0;
  const countsUp = columns.every((column, at) => +cells[column] === from + at);
  const isPlain = columns.every((column) => /^\d+$/.test(cells[column]));
  if (!isPlain && columns.length < SHORTEST_HEADING_FROM_ONE) return false;
  if (below.length === 0 || columns.length === 0 || !countsUp) return false;
  const isBelow = (column: number, test: (cell: string) => boolean): boolean =>
    below.some((row) => test(row.cells[column] ?? ''));
  const headsOthers = cells.some(
    (cell, column) =>
      !columns.includes(column) && (NOT_A_DIMENSION.test(cell) || isBelow(column, looksNumeric)),
  );
  const overFractions = columns.every((column) => isBelow(column, (cell) => /[.,]\d/.test(cell)));
  if (isPlain && (headsOthers || (overFractions && columns.length > 2))) return true;
  if (columns.length === 1 && !overFractions) return false;
  throw damaged(`line ${line} may be a heading or a vector: say --header or --no-header`);
}

/** A title may hold a date or a count, but beside words, and it is much narrower than the table. */
function isTitle(row: Row, widest: number): boolean {
  const numbers = countNumbers([row]);
  return numbers === 0 || (numbers < row.cells.length && 2 * row.cells.length <= widest);
}

/** word2vec and fastText start with the count of their vectors and of the dimensions. */
function isShape({ cells }: Row, widest: number): boolean {
  return widest > 2 && cells.length === 2 && /^\d+$/.test(cells[0]) && +cells[1] === widest - 1;
}

/** The place in the sample of the first vector. */
function findStart(sample: readonly Row[], header: boolean | undefined): number {
  const widest = sample.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  // In a table that starts with words, "#tag" may be one of them.
  const hasWords = !looksNumeric(sample.at(-1)?.cells[0]);
  const isComment = ({ cells }: Row): boolean =>
    cells[0].startsWith('#') && (!hasWords || cells.length !== widest);
  const start = sample.findIndex(
    (row) => !isComment(row) && !isTitle(row, widest) && !(hasWords && isShape(row, widest)),
  );
  if (start < 0) return sample.length;
  const hasHeading = start > 0 && sample[start - 1].cells.length >= sample[start].cells.length;
  if (hasHeading && header !== undefined) return start;
  return (header ?? isNumberedHeading(sample[start], sample.slice(start + 1))) ? start + 1 : start;
}

/** The headings in the row above the first vector, which must stand one over each column. */
function headingOf({ line, cells }: Row, width: number, choice: Choice): string[] | undefined {
  if (choice.header === false) return undefined;
  // NumPy puts "# " before its header. Between spaces, that is a cell of its own.
  const isMarked = cells[0] === '#' && cells.length > width;
  const names = isMarked ? cells.slice(1) : cells.with(0, cells[0].replace(/^#\s*(?=.)/, ''));
  if (names.length >= width && !(isMarked && names.length > width)) return names;
  if (isMarked || 2 * names.length <= width || choice.columns) return undefined;
  throw damaged(
    `line ${line} has ${names.length} headings for ${width} columns: ` +
      'name the dimensions with --columns, or pass over the line with --no-header',
  );
}

/** Works the layout out from the first rows. */
export function findLayout(sample: readonly Row[], choice: Choice): CsvLayout {
  const start = findStart(sample, choice.header);
  const body = sample.slice(start);
  if (body.length === 0) throw damaged('it holds no vectors');
  const above = start > 0 ? sample[start - 1] : undefined;
  const heading = above && headingOf(above, body[0].cells.length, choice);
  const width = (heading ?? body[0].cells).length;
  const table = { heading, width, rows: body.map(({ cells }) => cells) };
  return {
    ...chooseColumns(table, choice),
    firstLine: body[0].line,
    headingRow: above?.cells,
    width,
  };
}
