import { readFile } from 'node:fs/promises';
import { show } from '../../core/validate';
import { countOf, type Rows } from '../rows';
import { damaged } from './damaged';
import { rowsOfMatrix } from './matrix';
import { parse } from './npy-library';

const LONGEST_HEADER = 4096;

function transpose(columns: Rows): Rows {
  const { dimensions } = columns;
  const count = countOf(columns);
  const values = columns.values.map(
    (_, at) => columns.values[(at % dimensions) * count + Math.floor(at / dimensions)],
  );
  return { values, dimensions };
}

/** Reads a two-dimensional NumPy array. */
export async function readNpy(path: string): Promise<Rows> {
  const file = await readFile(path);
  // npyjs would also decode text and complex numbers, and never ends on text of length 0.
  const header = file.toString('latin1', 0, LONGEST_HEADER);
  const type = /'descr'\s*:\s*'([^']+)'/.exec(header)?.[1];
  if (!header.startsWith('\x93NUMPY') || !type) throw damaged('it is not a NumPy array');
  if (!/^[<|][fiu]\d$/.test(type)) {
    throw damaged(`its values have the type ${show(type)}: save them with astype('<f4')`);
  }
  const { data, shape, fortranOrder } = parse(new Uint8Array(file).buffer);
  const rows = rowsOfMatrix('its array', data, shape);
  return fortranOrder ? transpose(rows) : rows;
}
