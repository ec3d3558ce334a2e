// Reads the points of the files that hnswlib writes. Their graph is checked and left behind.
// No number in a file sizes an allocation before it has been held against the file's length.

/** Random access to a file, or to its bytes. */
export interface ByteSource {
  size: number;
  read(offset: number, length: number): Buffer;
}

export interface ForeignPoint {
  label: number;
  deleted: boolean;
  /** Valid until the next point is read. */
  values: Float32Array;
}

export interface ForeignIndex {
  maxElements: number;
  points: Iterable<ForeignPoint>;
}

/** Equal records that each end with a point and its label. */
interface Records {
  start: number;
  count: number;
  bytes: number;
  /** The bytes before the point. In a graph they hold its links and its flags. */
  prefixBytes: number;
}

const LABEL_BYTES = 8;
const LINK_BYTES = 4;
const FLAGS_OFFSET = 2;
const DELETED_FLAG = 1;
const CHUNK_BYTES = 1 << 20;

// The offsets of the 64-bit fields that matter in each header.
const GRAPH = {
  zero: 0,
  maxElements: 8,
  count: 16,
  recordBytes: 24,
  labelOffset: 32,
  pointOffset: 40,
  upperLinks: 56,
  baseLinks: 64,
  end: 96,
};
const LIST = { maxElements: 0, recordBytes: 8, count: 16, end: 24 };

function corrupted(cause: string): Error {
  return new Error('Index seems to be corrupted or unsupported', { cause });
}

function readNumber(bytes: Buffer, offset: number): number {
  const value = bytes.readUInt32LE(offset) + 2 ** 32 * bytes.readUInt32LE(offset + 4);
  if (!Number.isSafeInteger(value)) throw corrupted('a size or a label is above 2^53');
  return value;
}

function readHeader<Name extends string>(
  source: ByteSource,
  layout: Record<Name | 'end', number>,
): Record<Name, number> {
  if (source.size < layout.end) throw corrupted('the header is cut short');
  const bytes = source.read(0, layout.end);
  const fields = Object.entries<number>(layout).filter(([name]) => name !== 'end');
  return Object.fromEntries(
    fields.map(([name, offset]) => [name, readNumber(bytes, offset)]),
  ) as Record<Name, number>;
}

function checkDimensions({ bytes, prefixBytes }: Records, dimensions: number): void {
  const found = (bytes - prefixBytes - LABEL_BYTES) / Float32Array.BYTES_PER_ELEMENT;
  if (!Number.isInteger(found) || found < 1) throw corrupted('a record holds no point');
  if (found !== dimensions) throw wrongDimensions(found, dimensions);
}

export function wrongDimensions(found: number, expected: number): Error {
  return new Error(`The file holds points of ${found} dimensions, but the index has ${expected}`);
}

function* readPoints(
  source: ByteSource,
  records: Records,
  dimensions: number,
): Generator<ForeignPoint> {
  const { start, count, bytes, prefixBytes } = records;
  const values = new Float32Array(dimensions);
  const valueBytes = new Uint8Array(values.buffer);
  const perChunk = Math.ceil(CHUNK_BYTES / bytes);
  for (let first = 0; first < count; first += perChunk) {
    const chunk = source.read(start + first * bytes, Math.min(perChunk, count - first) * bytes);
    for (let at = 0; at < chunk.length; at += bytes) {
      const labelAt = at + bytes - LABEL_BYTES;
      chunk.copy(valueBytes, 0, at + prefixBytes, labelAt);
      const deleted = prefixBytes > 0 && (chunk[at + FLAGS_OFFSET] & DELETED_FLAG) !== 0;
      yield { label: readNumber(chunk, labelAt), deleted, values };
    }
  }
}

/** After the records, each point has the length of its upper layers' links, then those links. */
function checkUpperLayers(
  source: ByteSource,
  start: number,
  count: number,
  layerBytes: number,
): void {
  let chunk: Buffer = Buffer.alloc(0);
  let [at, chunkStart] = [start, start];
  for (let point = 0; point < count; point++) {
    if (at + LINK_BYTES > source.size) throw corrupted('the file is cut short');
    if (at + LINK_BYTES > chunkStart + chunk.length) {
      [chunk, chunkStart] = [source.read(at, Math.min(CHUNK_BYTES, source.size - at)), at];
    }
    const length = chunk.readUInt32LE(at - chunkStart);
    if (length % layerBytes !== 0) throw corrupted(`point ${point} has a part of a layer`);
    at += LINK_BYTES + length;
  }
  if (at !== source.size) throw corrupted('the file does not end where its links do');
}

/** Reads a file of hnswlib's `HierarchicalNSW`. */
export function readGraphFile(source: ByteSource, dimensions: number): ForeignIndex {
  const header = readHeader(source, GRAPH);
  const { maxElements, count, recordBytes, pointOffset } = header;
  const consistent =
    header.zero === 0 &&
    count <= maxElements &&
    pointOffset === (1 + header.baseLinks) * LINK_BYTES &&
    header.labelOffset === recordBytes - LABEL_BYTES;
  if (!consistent) throw corrupted('the header contradicts itself');
  const records = { start: GRAPH.end, count, bytes: recordBytes, prefixBytes: pointOffset };
  checkUpperLayers(
    source,
    GRAPH.end + count * recordBytes,
    count,
    (1 + header.upperLinks) * LINK_BYTES,
  );
  checkDimensions(records, dimensions);
  return { maxElements, points: readPoints(source, records, dimensions) };
}

/** Reads a file of hnswlib's `BruteforceSearch`, which has a record for every place, used or not. */
export function readListFile(source: ByteSource, dimensions: number): ForeignIndex {
  const { maxElements, recordBytes, count } = readHeader(source, LIST);
  if (count > maxElements || LIST.end + maxElements * recordBytes !== source.size) {
    throw corrupted("the header does not match the file's length");
  }
  const records = { start: LIST.end, count, bytes: recordBytes, prefixBytes: 0 };
  checkDimensions(records, dimensions);
  return { maxElements, points: readPoints(source, records, dimensions) };
}
