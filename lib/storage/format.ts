// The layout of index and model files, which docs/file-format.md describes.
import { NbnnError } from '../core/errors';

export const FORMAT_VERSION = 1;
export const PAGE_BYTES = 4096;
export const CHECKSUM_BYTES = 8;
export const PREAMBLE_BYTES = 24;
export const MAX_HEADER_BYTES = 256 * 2 ** 20;
export const MAX_FILE_BYTES = 2 ** 42;

/** Files are read and written in pieces of this size, so that the event loop keeps turning. */
export const CHUNK_BYTES = 2 ** 20;

// The line ends and the end-of-file mark show when a file was transferred as text.
const MAGIC = Buffer.from('NBNN\r\n\x1a\n', 'latin1');

export type FileKind = 'index' | 'model';

export interface Preamble {
  headerBytes: number;
  /** All that the checksums cover: the preamble, the header and the sections. */
  pages: number;
}

/** A section's `offset` counts from the first page after the header. */
export interface SectionEntry {
  name: string;
  offset: number;
  bytes: number;
}

export interface Header {
  kind: FileKind;
  meta: unknown;
  sections: SectionEntry[];
}

export function padToPage(bytes: number): number {
  return Math.ceil(bytes / PAGE_BYTES) * PAGE_BYTES;
}

export function fileBytes(pages: number): number {
  return pages * (PAGE_BYTES + CHECKSUM_BYTES);
}

export function damaged(source: string, reason: string, cause?: unknown): NbnnError {
  return new NbnnError('DAMAGED_FILE', `${source} is damaged: ${reason}`, { cause });
}

export function encodePreamble({ headerBytes, pages }: Preamble): Buffer {
  const bytes = Buffer.alloc(PREAMBLE_BYTES);
  MAGIC.copy(bytes);
  bytes.writeUInt32LE(FORMAT_VERSION, 8);
  bytes.writeUInt32LE(headerBytes, 12);
  bytes.writeBigUInt64LE(BigInt(pages), 16);
  return bytes;
}

export function parsePreamble(bytes: Buffer, size: number, source: string): Preamble {
  const start = bytes.subarray(0, MAGIC.length);
  if (size === 0 || !start.equals(MAGIC.subarray(0, start.length))) {
    const reason = size === 0 ? 'it is empty' : 'it does not start like one';
    throw new NbnnError('WRONG_FORMAT', `${source} is not an nbnn file: ${reason}`);
  }
  if (size < PREAMBLE_BYTES) throw damaged(source, `it is truncated at ${size} bytes`);

  const version = bytes.readUInt32LE(8);
  if (version > FORMAT_VERSION) {
    throw new NbnnError(
      'NEWER_FORMAT',
      `${source} has format version ${version}, which is newer than this release reads ` +
        `(${FORMAT_VERSION}). Upgrade nbnn.`,
    );
  }
  if (size > MAX_FILE_BYTES) {
    throw new NbnnError('LIMIT_EXCEEDED', `${source} has ${size} bytes; the limit is 4 TiB`);
  }
  const headerBytes = bytes.readUInt32LE(12);
  const pages = Number(bytes.readBigUInt64LE(16));
  if (size !== fileBytes(pages)) {
    const fault = size < fileBytes(pages) ? 'it is truncated' : 'it is too long';
    throw damaged(source, `${fault}, with ${size} bytes in place of ${fileBytes(pages)}`);
  }
  if (
    version === 0 ||
    headerBytes > Math.min(MAX_HEADER_BYTES, pages * PAGE_BYTES - PREAMBLE_BYTES)
  ) {
    throw damaged(source, 'its preamble is invalid');
  }
  return { headerBytes, pages };
}

/** Checks that the sections fill `sectionBytes` exactly, so that no byte is read twice or never. */
export function parseHeader(
  text: string,
  sectionBytes: number,
  kind: FileKind,
  source: string,
): Header {
  let header: Header;
  try {
    header = JSON.parse(text) as Header;
  } catch (cause) {
    throw damaged(source, 'its header is not JSON', cause);
  }
  if ((header?.kind !== 'index' && header?.kind !== 'model') || !Array.isArray(header.sections)) {
    throw damaged(source, 'its header is invalid');
  }
  if (header.kind !== kind) {
    const names = { index: 'a vector index', model: 'an image model' };
    throw new NbnnError(
      'WRONG_FORMAT',
      `${source} holds ${names[header.kind]}, not ${names[kind]}`,
    );
  }
  const names = new Set<string>();
  let end = 0;
  for (const entry of header.sections) {
    const valid =
      typeof entry?.name === 'string' &&
      !names.has(entry.name) &&
      entry.offset === end &&
      Number.isSafeInteger(entry.bytes) &&
      entry.bytes >= 0;
    if (!valid) throw damaged(source, 'its list of sections is invalid');
    names.add(entry.name);
    end += padToPage(entry.bytes);
  }
  if (end !== sectionBytes) throw damaged(source, 'its sections do not fit the file');
  return header;
}
