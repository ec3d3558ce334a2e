import { readCsvRows, type Row, type Sample, sampleCsv } from '../../core/table';
import { show } from '../../core/validate';
import type { Rows } from '../rows';
import { NUMBER } from './cells';
import type { Choice } from './choice';
import { countNumbers, type CsvLayout, findLayout } from './csv-layout';
import { damaged } from './damaged';
import { RowCollector } from './row-collector';

// The comma comes after those that leave it free to be a decimal sign, and loses a tie to them.
const DELIMITERS = ['\t', ';', '|', ',', ' '];
const SAMPLE_ROWS = 50;
const TOTAL = /^(Totals?|TOTALS?|Sum|SUM|Grand Total):?$/;
const MAYBE_THOUSANDS = /^[-+]?[1-9]\d{0,2},\d{3}$/;

async function bestSample(path: string): Promise<Sample> {
  const samples = await Promise.all(
    DELIMITERS.map((delimiter) =>
      sampleCsv(path, { delimiter, hasStrayQuotes: true }, SAMPLE_ROWS),
    ),
  );
  const counts = samples.map(({ rows }) => countNumbers(rows));
  const best = samples[counts.indexOf(Math.max(...counts))];
  if (best.rows.length === 0 && best.failure !== undefined) throw best.failure;
  return best;
}

/** A comma is a decimal sign where some number leaves no doubt, as "0,25" does and "1,250" not. */
function hasDecimalCommas(sample: readonly Row[]): boolean {
  const proves = (cell: string): boolean =>
    cell.includes(',') && !MAYBE_THOUSANDS.test(cell) && NUMBER.test(cell.replace(',', '.'));
  return sample.some(({ cells }) => cells.some(proves));
}

function readVector({ line, cells }: Row, layout: CsvLayout, commas: boolean): number[] {
  return layout.columns.map((column) => {
    const cell = cells[column] ?? '';
    const text = (commas ? cell.replace(',', '.') : cell).replace('−', '-');
    if (NUMBER.test(text)) return Number(text);
    const fault = cell === '' ? 'is empty' : `holds ${show(cell)}, not a number such as -1234.5`;
    throw damaged(`line ${line}, column ${column + 1} ${fault}`);
  });
}

/** Reads a vector from each row: from its columns of numbers, or from its one column of lists. */
export async function readCsv(path: string, choice: Choice): Promise<Rows> {
  const { dialect, rows: sample } = await bestSample(path);
  const layout = findLayout(sample, choice);
  const commas = hasDecimalCommas(sample);
  const heading = layout.headingRow?.join();
  const collector = new RowCollector();
  let last = sample[0];
  for await (const row of readCsvRows(path, dialect)) {
    // Files that were joined repeat their heading.
    const repeatsHeading = row.cells[0] === layout.headingRow?.[0] && row.cells.join() === heading;
    if (row.line < layout.firstLine || repeatsHeading) continue;
    const { line, cells } = row;
    if (cells.length > layout.width) {
      throw damaged(`line ${line} has ${cells.length} cells for ${layout.width} columns`);
    }
    if (layout.packed) collector.addText(line, cells[layout.columns[0]] ?? '');
    else collector.add(line, readVector(row, layout, commas));
    last = row;
  }
  if (last.cells.some((cell) => TOTAL.test(cell))) {
    throw damaged(`line ${last.line} looks like a spreadsheet's totals, not a vector: delete it`);
  }
  return collector.finish();
}
