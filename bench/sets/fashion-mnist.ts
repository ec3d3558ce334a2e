import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Rows, Split } from '../../lib/bench/rows';

const FOLDER = '/usr/share/datasets/fashion-mnist';
const IDX_HEADER_BYTES = 16;

async function readImages(part: string): Promise<Rows> {
  const file = gunzipSync(await readFile(join(FOLDER, `${part}-images-idx3-ubyte.gz`)));
  return { values: file.subarray(IDX_HEADER_BYTES), dimensions: 28 * 28 };
}

/** The set's own split, from Debian's dataset-fashion-mnist. */
export async function readFashionMnist(): Promise<Split> {
  return { base: await readImages('train'), queries: await readImages('t10k') };
}
