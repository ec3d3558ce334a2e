import { open } from 'node:fs/promises';
import { missingPackage } from '../../core/errors';
import { show } from '../../core/validate';
import type { Rows } from '../rows';
import type { Choice } from './choice';
import { chooseColumns } from './columns';
import { damaged } from './damaged';
import { RowCollector } from './row-collector';

const SAMPLE_ROWS = 50;

/** A value as a table in a text file would show it, since both choose their columns alike. */
function asCell(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(asCell).join()}]`;
  return typeof value === 'object' && value !== null ? show(value) : String(value ?? '');
}

function asNumber(value: unknown): unknown {
  return typeof value === 'bigint' ? Number(value) : value;
}

/** Reads a column of lists, or a column for each dimension, one row group at a time. */
export async function readParquet(path: string, choice: Choice): Promise<Rows> {
  const handle = await open(path);
  const { buffer } = await handle.read(Buffer.alloc(4)).finally(() => handle.close());
  if (buffer.toString('latin1') !== 'PAR1') throw damaged('it is not a Parquet file');
  const [parquet, { compressors }] = await Promise.all([
    import('hyparquet'),
    import('hyparquet-compressors'),
  ]).catch((cause: unknown) => {
    throw missingPackage('Parquet', 'hyparquet hyparquet-compressors', cause);
  });
  const file = await parquet.asyncBufferFromFile(path);
  const metadata = await parquet.parquetMetadataAsync(file);
  const heading = parquet.parquetSchema(metadata).children.map(({ element }) => element.name);
  const read = async (
    columns: string[],
    rowStart: number,
    rowEnd: number,
  ): Promise<unknown[][]> => {
    const range = { file, metadata, compressors, columns, rowStart, rowEnd };
    const records = await parquet.parquetReadObjects(range);
    return records.map((record) => columns.map((name) => record[name] as unknown));
  };

  // The other columns may be large, so they are left unread where the user has named one.
  const { field } = choice;
  const sampled = field !== undefined && heading.includes(field) ? [field] : heading;
  const sample = await read(sampled, 0, Math.min(SAMPLE_ROWS, Number(metadata.num_rows)));
  if (sample.length === 0) throw damaged('it holds no vectors');
  const table = {
    heading: sampled,
    width: sampled.length,
    rows: sample.map((row) => row.map(asCell)),
  };
  const { columns, packed } = chooseColumns(table, choice);
  const names = columns.map((column) => sampled[column]);

  const collector = new RowCollector('row');
  let row = 0;
  for (const group of metadata.row_groups) {
    for (const cells of await read(names, row, row + Number(group.num_rows))) {
      const [list] = cells;
      if (packed && typeof list === 'string') collector.addText(++row, list);
      else collector.add(++row, (packed ? [list].flat() : cells).map(asNumber));
    }
  }
  return collector.finish();
}
