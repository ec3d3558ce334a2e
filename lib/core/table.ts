// Reads CSV and JSON Lines as people save them. What the columns mean is left to the caller.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream';
import type * as Csv from './csv-libraries';
import { messageOf } from './errors';

/** A row that is not empty. */
export interface Row {
  /** Where it ends in the file, counted from 1. */
  line: number;
  /** Up to the last that is not empty. */
  cells: string[];
  /** The number of cells with the empty ones at the end. */
  width: number;
}

export interface Dialect {
  /** A space stands for any run of spaces. */
  delimiter: string;
  /** Whether a quote inside a cell is text, as among the words of an embedding file, or an error. */
  hasStrayQuotes?: boolean;
}

/** The first rows of a file in one dialect. */
export interface Sample {
  dialect: Dialect;
  rows: Row[];
  /** What ended the sample early. It matters only if this is the file's dialect. */
  failure?: unknown;
}

export function rowOf(line: number, cells: readonly string[]): Row {
  const used = cells.findLastIndex((cell) => cell !== '') + 1;
  return { line, cells: cells.slice(0, used), width: cells.length };
}

/** Takes a byte order mark, any line ends, and rows of any length. */
export async function* readCsvRows(
  path: string,
  { delimiter, hasStrayQuotes = false }: Dialect,
): AsyncGenerator<Row> {
  // On first use, so that programs which only search never load it.
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- a bundler must see it
  const { parseStream } = require('./csv-libraries') as typeof Csv;
  const parser = parseStream({
    bom: true,
    delimiter,
    info: true,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: hasStrayQuotes,
    trim: !hasStrayQuotes,
  });
  // The loop below meets any error of the pipeline.
  const records: AsyncIterable<{ record: string[]; info: Csv.Info }> = pipeline(
    createReadStream(path),
    parser,
    () => undefined,
  );
  for await (const { record, info } of records) {
    const cells = record.map((cell) => cell.replaceAll('\0', '').trim());
    const row = rowOf(info.lines, delimiter === ' ' ? cells.filter(Boolean) : cells);
    if (row.cells.length > 0) yield row;
  }
}

export async function sampleCsv(path: string, dialect: Dialect, count: number): Promise<Sample> {
  const rows: Row[] = [];
  try {
    for await (const row of readCsvRows(path, dialect)) if (rows.push(row) === count) break;
    return { dialect, rows };
  } catch (failure) {
    return { dialect, rows, failure };
  }
}

function parseJson(text: string, line: number): unknown {
  if (text.includes('\0')) throw new Error(`line ${line} is not UTF-8 text: save it as UTF-8`);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`line ${line} is not JSON: ${messageOf(cause)}`, { cause });
  }
}

/** The value on each line that is not empty. */
export async function* readJsonValues(
  path: string,
): AsyncGenerator<{ line: number; value: unknown }> {
  const input = createReadStream(path, 'utf8');
  let line = 0;
  try {
    for await (const text of createInterface({ input, crlfDelay: Infinity })) {
      line++;
      // Trimming also takes a byte order mark away.
      const json = text.trim();
      if (json !== '') yield { line, value: parseJson(json, line) };
    }
  } finally {
    input.destroy();
  }
}
