import { show } from '../../core/validate';
import { damaged } from './damaged';
import { VECTOR_NAME } from './json-lines';

export interface CsvRow {
  line: number;
  /** Without the empty cells at its end. */
  cells: string[];
}

/** Where a table keeps its vectors. */
export interface CsvLayout {
  /** The line of the first vector. Titles and headings stand above it. */
  firstLine: number;
  heading?: string[];
  width: number;
  /** One column for each dimension or, if `packed`, the one whose cells are like "[0.1, 0.2]". */
  columns: number[];
  packed: boolean;
}

// Wider than what can be read, so that "1.234,5" or "NaN" is refused instead of being left out.
const LOOKS_NUMERIC = /^[-+−($€£]*(\d[\d.,' ]*|[.,]\d+|nan|inf(inity)?)(e[-+]?\d+)?[-)%]?$/i;
const NOT_A_DIMENSION = /^(|#|(.*[_ ])?id|key|idx|index|row|unnamed: 0|label|class|target)$/i;
const SHORTEST_NUMBERED_HEADING = 4;

function looksNumeric(cell: string | undefined): boolean {
  return cell !== undefined && LOOKS_NUMERIC.test(cell);
}

function looksPacked(cell: string | undefined): boolean {
  return cell !== undefined && /^\[\s*[-\d][^\]]*\]$/.test(cell);
}

/** How much of a sample reads as vectors, to choose between delimiters. */
export function countNumbers(sample: readonly CsvRow[]): number {
  const weigh = (cell: string): number => (looksPacked(cell) ? cell.length : +looksNumeric(cell));
  return sample.flatMap(({ cells }) => cells).reduce((sum, cell) => sum + weigh(cell), 0);
}

/** pandas heads unnamed columns 0, 1, 2 and so on, beside any for row numbers, ids or labels. */
function isNumberedHeading({ cells }: CsvRow): boolean {
  const numbers = cells.filter((cell) => !NOT_A_DIMENSION.test(cell));
  const telling = numbers.length < cells.length || cells.length >= SHORTEST_NUMBERED_HEADING;
  return telling && numbers.every((cell, at) => cell === String(at));
}

/** A title may hold a date or a count, but beside words, and it is much narrower than the table. */
function isTitle(row: CsvRow, widest: number): boolean {
  const numbers = countNumbers([row]);
  return numbers === 0 || (numbers < row.cells.length && 2 * row.cells.length <= widest);
}

function choosePacked(columns: number[], heading: string[] | undefined, field?: string): number {
  const named = columns.filter((column) => {
    const name = heading?.[column] ?? '';
    return field === undefined ? VECTOR_NAME.test(name) : name === field;
  });
  if (field !== undefined && named.length === 0) {
    throw damaged(`it has no column of vectors headed ${show(field)}`);
  }
  const choices = named.length > 0 ? named : columns;
  if (choices.length > 1) {
    const names = choices.map((column) => show(heading?.[column] ?? column + 1)).join(' and ');
    throw damaged(`columns ${names} could each be the vector; choose one with --field`);
  }
  return choices[0];
}

/** Works the layout out from the first rows. Columns of text, ids and labels are left out. */
export function findLayout(sample: readonly CsvRow[], field?: string): CsvLayout {
  const widest = sample.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  const hasHeading = sample.length > 1 && isNumberedHeading(sample[0]);
  const start = sample.findIndex((row, at) => !(at === 0 && hasHeading) && !isTitle(row, widest));
  if (start < 0) throw damaged('it holds no vectors');
  const body = sample.slice(start);
  const above = start > 0 ? sample[start - 1].cells : [];
  const heading = above.length >= body[0].cells.length ? above : undefined;
  const shape = { firstLine: body[0].line, heading, width: (heading ?? body[0].cells).length };

  const all = Array.from({ length: shape.width }, (_, column) => column);
  const mostly = (test: (cell?: string) => boolean): number[] =>
    all.filter((column) => {
      const filled = body.map(({ cells }) => cells[column]).filter(Boolean);
      return filled.length > 0 && 2 * filled.filter(test).length >= filled.length;
    });
  const packed = mostly(looksPacked);
  if (packed.length > 0 || field !== undefined) {
    return { ...shape, columns: [choosePacked(packed, heading, field)], packed: true };
  }
  const columns = mostly(looksNumeric).filter(
    (column) => !heading || !NOT_A_DIMENSION.test(heading[column]),
  );
  if (columns.length === 0) throw damaged('it has no columns of numbers but for ids and labels');
  return { ...shape, columns, packed: false };
}
