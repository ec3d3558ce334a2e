import { extname } from 'node:path';
import { fileError, messageOf, NbnnError } from '../../core/errors';
import type { Rows } from '../rows';
import { readCsv } from './csv';
import { damaged } from './damaged';
import { readHdf5, type VectorFile } from './hdf5';
import { readJsonLines } from './json-lines';
import { readNpy } from './npy';
import { readVecs } from './vecs';

export type { VectorFile };

type Reader = (path: string, field?: string) => Promise<Rows | VectorFile>;

const READERS = new Map<string, Reader>([
  ['.fvecs', (path) => readVecs(path, 'float32')],
  ['.bvecs', (path) => readVecs(path, 'uint8')],
  ['.npy', readNpy],
  ['.hdf5', readHdf5],
  ['.h5', readHdf5],
  ['.csv', readCsv],
  ['.tsv', readCsv],
  ['.txt', readCsv],
  ['.jsonl', readJsonLines],
  ['.ndjson', readJsonLines],
]);

export const VECTOR_EXTENSIONS = [...READERS.keys()];

function checkFinite({ values, dimensions }: Rows, rowName: string): void {
  if (!(values instanceof Float32Array)) return;
  for (let at = 0; at < values.length; at++) {
    if (Number.isFinite(values[at])) continue;
    const place = `${rowName} ${Math.floor(at / dimensions) + 1}, value ${(at % dimensions) + 1}`;
    throw damaged(`${place}: ${values[at]} is not a finite number`);
  }
}

/** Reads vectors in the format that the file's extension names. Rows are counted from 1. */
export async function readVectorFile(path: string, field?: string): Promise<VectorFile> {
  try {
    const read = READERS.get(extname(path).toLowerCase());
    if (!read) {
      const known = VECTOR_EXTENSIONS.join(', ');
      throw new NbnnError('WRONG_FORMAT', `its name ends in none of ${known}`);
    }
    const content = await read(path, field);
    const file = 'base' in content ? content : { base: content };
    checkFinite(file.base, 'row');
    if (file.queries) checkFinite(file.queries, 'query');
    return file;
  } catch (cause) {
    if (cause instanceof Error && 'syscall' in cause) throw fileError('read', path, cause);
    const code = cause instanceof NbnnError ? cause.code : 'DAMAGED_FILE';
    throw new NbnnError(code, `Cannot read ${path}: ${messageOf(cause)}`, { cause });
  }
}
