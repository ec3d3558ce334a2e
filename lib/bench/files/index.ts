import { extname } from 'node:path';
import { fileError, messageOf, NbnnError } from '../../core/errors';
import type { Rows } from '../rows';
import type { Choice } from './choice';
import { readCsv } from './csv';
import { damaged } from './damaged';
import { readHdf5, type VectorFile } from './hdf5';
import { readJsonLines } from './json-lines';
import { readNpy } from './npy';
import { readParquet } from './parquet';
import { readVecs } from './vecs';

export type { Choice, VectorFile };

interface Format {
  read(path: string, choice: Choice): Promise<Rows | VectorFile>;
  /** The choices that mean something for it. */
  takes: (keyof Choice)[];
}

const TABLE: Format = { read: readCsv, takes: ['field', 'columns', 'header'] };
const HDF5: Format = { read: (path, { field }) => readHdf5(path, field), takes: ['field'] };
const JSON_LINES: Format = { read: readJsonLines, takes: ['field'] };

const FORMATS = new Map<string, Format>([
  ['.fvecs', { read: (path) => readVecs(path, 'float32'), takes: [] }],
  ['.bvecs', { read: (path) => readVecs(path, 'uint8'), takes: [] }],
  ['.npy', { read: readNpy, takes: [] }],
  ['.parquet', { read: readParquet, takes: ['field', 'columns'] }],
  ['.hdf5', HDF5],
  ['.h5', HDF5],
  ['.csv', TABLE],
  ['.tsv', TABLE],
  ['.txt', TABLE],
  ['.jsonl', JSON_LINES],
  ['.ndjson', JSON_LINES],
]);

/** A choice that none of the files could follow, which must not be passed over in silence. */
export function idleChoice(paths: readonly string[], choice: Choice): keyof Choice | undefined {
  const taken = paths.flatMap((path) => (FORMATS.get(extname(path).toLowerCase()) ?? TABLE).takes);
  return TABLE.takes.find((name) => choice[name] !== undefined && !taken.includes(name));
}

const VECTOR_EXTENSIONS = [...FORMATS.keys()];

function checkFinite({ values, dimensions }: Rows, rowName: string): void {
  if (!(values instanceof Float32Array)) return;
  for (let at = 0; at < values.length; at++) {
    if (Number.isFinite(values[at])) continue;
    const place = `${rowName} ${Math.floor(at / dimensions) + 1}, value ${(at % dimensions) + 1}`;
    throw damaged(`${place}: ${values[at]} is not a finite number`);
  }
}

/** Reads vectors in the format that the file's extension names. Rows are counted from 1. */
export async function readVectorFile(path: string, choice: Choice = {}): Promise<VectorFile> {
  try {
    const format = FORMATS.get(extname(path).toLowerCase());
    if (!format) {
      const known = VECTOR_EXTENSIONS.join(', ');
      throw new NbnnError('WRONG_FORMAT', `its name ends in none of ${known}`);
    }
    const content = await format.read(path, choice);
    const file = 'base' in content ? content : { base: content };
    checkFinite(file.base, 'row');
    if (file.queries) checkFinite(file.queries, 'query');
    return file;
  } catch (cause) {
    if ('syscall' in Object(cause)) throw fileError('read', path, cause);
    const code = cause instanceof NbnnError ? cause.code : 'DAMAGED_FILE';
    throw new NbnnError(code, `Cannot read ${path}: ${messageOf(cause)}`, { cause });
  }
}
