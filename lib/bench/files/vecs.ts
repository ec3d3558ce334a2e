import { open } from 'node:fs/promises';
import type { Dtype } from '../../search';
import { ARRAY_TYPES } from '../../search/internal';
import { countOf, type Rows } from '../rows';
import { damaged } from './damaged';

// A record of a .fvecs or .bvecs file is a little-endian int32 length, then that many values.
const HEADER_BYTES = 4;
const CHUNK_BYTES = 1 << 22;

function bytesOf({ values }: Rows): Uint8Array {
  return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
}

/** Reads a chunk at a time, so that the file is never held beside its vectors. */
export async function readVecs(path: string, dtype: Dtype): Promise<Rows> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    if (size < HEADER_BYTES) throw damaged(`${size} bytes are too few for a vector`);
    const header = Buffer.alloc(HEADER_BYTES);
    await file.read(header, 0, HEADER_BYTES, 0);
    const dimensions = header.readInt32LE();
    const rowBytes = dimensions * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
    const recordBytes = HEADER_BYTES + rowBytes;
    if (dimensions < 1 || recordBytes > size) {
      throw damaged(`row 1 claims ${dimensions} values, in a file of ${size} bytes`);
    }

    const count = Math.floor(size / recordBytes);
    const rows = { values: new ARRAY_TYPES[dtype](count * dimensions), dimensions };
    const target = bytesOf(rows);
    const perChunk = Math.min(count, Math.ceil(CHUNK_BYTES / recordBytes));
    const chunk = Buffer.alloc(perChunk * recordBytes);
    for (let row = 0; row < count; row++) {
      const at = (row % perChunk) * recordBytes;
      if (at === 0) await file.read(chunk, 0, chunk.length, row * recordBytes);
      const length = chunk.readInt32LE(at);
      if (length !== dimensions) {
        throw damaged(`row ${row + 1} claims ${length} values, but row 1 has ${dimensions}`);
      }
      chunk.copy(target, row * rowBytes, at + HEADER_BYTES, at + recordBytes);
    }
    if (size % recordBytes !== 0) {
      throw damaged(`row ${count + 1} ends after ${size % recordBytes} of ${recordBytes} bytes`);
    }
    return rows;
  } finally {
    await file.close();
  }
}

export async function writeVecs(path: string, rows: Rows): Promise<void> {
  const rowBytes = rows.dimensions * rows.values.BYTES_PER_ELEMENT;
  const recordBytes = HEADER_BYTES + rowBytes;
  const perChunk = Math.ceil(CHUNK_BYTES / recordBytes);
  const source = bytesOf(rows);
  const file = await open(path, 'w');
  try {
    for (let first = 0; first < countOf(rows); first += perChunk) {
      const count = Math.min(perChunk, countOf(rows) - first);
      const chunk = Buffer.alloc(count * recordBytes);
      for (let i = 0; i < count; i++) {
        const start = (first + i) * rowBytes;
        chunk.writeInt32LE(rows.dimensions, i * recordBytes);
        chunk.set(source.subarray(start, start + rowBytes), i * recordBytes + HEADER_BYTES);
      }
      await file.appendFile(chunk);
    }
  } finally {
    await file.close();
  }
}
