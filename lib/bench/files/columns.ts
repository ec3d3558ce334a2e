// Which columns of a table hold the vectors. Where that is in doubt, the user is asked.
import { show } from '../../core/validate';
import { itemsOf, looksNumeric, looksPacked } from './cells';
import { type Choice, chooseField } from './choice';
import { damaged } from './damaged';

/** The first rows of a table. */
export interface TableSample {
  heading?: string[];
  width: number;
  rows: string[][];
}

export interface VectorColumns {
  /** One column for each dimension or, if `packed`, the one whose cells are like "[0.1, 0.2]". */
  columns: number[];
  packed: boolean;
}

export const NOT_A_DIMENSION =
  /^(|#|(.*[_ ])?id|key|idx|index|row|unnamed: \d+|__index_level_\d+__|label|class|target)$/i;
/** With fewer rows, a dimension may hold only whole numbers by chance. */
const TELLING_ROWS = 5;

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

function cellsOf({ rows }: TableSample, column: number): string[] {
  return rows.map((cells) => cells[column]).filter(Boolean);
}

function mostly(table: TableSample, column: number, test: (cell: string) => boolean): boolean {
  const cells = cellsOf(table, column);
  return cells.length > 0 && 2 * cells.filter(test).length >= cells.length;
}

function nameOf({ heading }: TableSample, column: number): string {
  return heading?.[column] || `${column + 1}`;
}

/** Numbers count from 1 even under pandas' headings 0, 1, 2, so that a range has one meaning. */
function columnsNamed(table: TableSample, item: string): number[] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(item) ?? [];
  const headed = first === undefined ? (table.heading?.indexOf(item) ?? -1) : -1;
  if (headed >= 0) return [headed];
  if (+first >= 1 && +first <= +last && +last <= table.width) return range(+first - 1, +last - 1);
  throw damaged(`--columns ${show(item)} is no heading, nor within columns 1-${table.width}`);
}

/** The columns that look unlike the rest: a year or a count beside the dimensions, or a bare id. */
function oddOnes(table: TableSample, columns: number[]): number[] {
  const stems = columns.map((column) => /^(.*?)\d+$/.exec(table.heading?.[column] ?? '')?.[1]);
  const stem = stems[stems.length >> 1];
  if (stem !== undefined && stems.filter((each) => each === stem).length > 1) {
    return columns.filter((_, at) => stems[at] !== stem);
  }
  if (table.rows.length < TELLING_ROWS) return [];
  const valuesOf = (column: number): number[] =>
    cellsOf(table, column).map((cell) => Number(cell.replace(',', '.')));
  const whole = columns.filter((column) => valuesOf(column).every(Number.isInteger));
  if (2 * whole.length <= columns.length) {
    return whole.filter((column) => valuesOf(column).some((value) => value !== 0));
  }
  const countsUp = valuesOf(columns[0]).every((value, at, all) => value === all[0] + at);
  return countsUp && columns.length > 1 ? [columns[0]] : [];
}

function chooseDimensions(table: TableSample): number[] {
  const named = range(0, table.width - 1).filter(
    (column) => !table.heading || !NOT_A_DIMENSION.test(table.heading[column]),
  );
  // An empty d7 is a dimension with its values missing.
  const isMissing = (column: number): boolean =>
    /\d$/.test(table.heading?.[column] ?? '') && cellsOf(table, column).length === 0;
  const columns = named.filter(
    (column) => mostly(table, column, looksNumeric) || isMissing(column),
  );
  if (columns.length === 0) throw damaged('it has no columns of numbers but for ids and labels');
  const gaps = named.filter(
    (column) => column > columns[0] && column < columns.at(-1)! && !columns.includes(column),
  );
  const [odd] = oddOnes(table, columns);
  if (odd === undefined && gaps.length === 0) return columns;
  const doubt =
    odd === undefined
      ? `column ${show(nameOf(table, gaps[0]))} stands between columns of numbers, but holds few`
      : `column ${show(nameOf(table, odd))} may be a dimension, or an id or other data`;
  const all = `${columns[0] + 1}-${columns.at(-1)! + 1}`;
  throw damaged(`${doubt}: name the dimensions with --columns (the numbers are in ${all})`);
}

/** Columns of text, ids and labels are left out. */
export function chooseColumns(table: TableSample, { field, columns }: Choice): VectorColumns {
  if (columns) {
    return { columns: columns.flatMap((item) => columnsNamed(table, item)), packed: false };
  }
  const all = range(0, table.width - 1);
  if (field !== undefined) {
    const column = all.find((each) => nameOf(table, each) === field);
    if (column === undefined) throw damaged(`it has no column of vectors headed ${show(field)}`);
    return { columns: [column], packed: true };
  }
  const others = all.filter(
    (column) => mostly(table, column, looksPacked) || !mostly(table, column, looksNumeric),
  );
  const chosen = chooseField(
    others.map((column) => ({
      name: nameOf(table, column),
      holdsLists: mostly(table, column, looksPacked),
    })),
  );
  if (chosen === undefined) return { columns: chooseDimensions(table), packed: false };
  const list = others[chosen];
  // A box or a span beside many columns of numbers is not the vector.
  const longest = Math.max(0, ...cellsOf(table, list).map((cell) => itemsOf(cell).length));
  if (all.length - others.length > Math.max(longest, 3)) {
    throw damaged(
      `the vector could be column ${show(nameOf(table, list))}, or the columns of numbers: ` +
        'choose with --field or --columns',
    );
  }
  return { columns: [list], packed: true };
}
