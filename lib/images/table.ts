import { messageOf } from '../core/errors';
import type * as Csv from './csv-libraries';

/** A row that is not empty. */
export interface Row {
  /** Where it ends in the file, counted from 1. */
  line: number;
  cells: string[];
}

/** A file as rows of text. */
export interface Table {
  /** The first rows, which are enough to tell what the columns are. */
  head: Row[];
  all(): Row[];
  delimiter?: string;
}

const DELIMITERS = [',', ';', '\t', '|'];
const HEAD_ROWS = 1000;

/** Tables as people save them: with a byte order mark, any line ends, and rows of any length. */
export const CSV_DIALECT = {
  bom: true,
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
};

/** The number of cells up to the last that is not empty. */
export function usedWidth(cells: readonly string[]): number {
  return cells.findLastIndex((cell) => cell !== '') + 1;
}

/** A CSV file as each delimiter would part it. After the last, throws the first syntax error. */
export function* csvTables(file: Buffer): Generator<Table> {
  const errors: unknown[] = [];
  for (const delimiter of DELIMITERS) {
    let head: Row[];
    try {
      head = csvRows(file, delimiter, HEAD_ROWS);
    } catch (error) {
      errors.push(error);
      continue;
    }
    yield { head, all: () => csvRows(file, delimiter), delimiter };
  }
  if (errors.length > 0) throw errors[0];
}

function csvRows(file: Buffer, delimiter: string, to?: number): Row[] {
  const rows: Row[] = [];
  // On first use, so that programs which only search never load it.
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- a bundler must see it
  const { parse } = require('./csv-libraries') as typeof Csv;
  parse(file, {
    ...CSV_DIALECT,
    delimiter,
    to,
    trim: true,
    on_record: (cells, { lines }) => {
      rows.push({ line: lines, cells: cells.map((cell) => cell.replaceAll('\0', '').trim()) });
      return null;
    },
  });
  return rows.filter(({ cells }) => usedWidth(cells) > 0);
}

/** A file of one JSON object a line. Their keys are the first row. */
export function jsonLinesTable(file: Buffer): Table {
  const lines = new TextDecoder().decode(file).split(/\r\n?|\n/);
  const records = lines.flatMap((text, at) => {
    try {
      return text.trim() ? { line: at + 1, values: Object(JSON.parse(text)) as object } : [];
    } catch (cause) {
      throw new Error(`line ${at + 1} is not JSON in UTF-8: ${messageOf(cause)}`, { cause });
    }
  });
  const keys = [...new Set(records.flatMap(({ values }) => Object.keys(values)))];
  const body = records.map(({ line, values }) => {
    const byKey = new Map(Object.entries(values));
    return { line, cells: keys.map((key) => textOf(byKey.get(key))) };
  });
  const rows = [{ line: 0, cells: keys }, ...body];
  return { head: rows.slice(0, HEAD_ROWS), all: () => rows };
}

function textOf(value: unknown): string {
  if (Array.isArray(value) && value.length < 2) return textOf(value[0]);
  if (value === null || value === undefined) return '';
  return typeof value === 'string' ? value.trim() : JSON.stringify(value);
}
