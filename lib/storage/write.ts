import { constants } from 'node:buffer';
import { NbnnError } from '../core/errors';
import { checkPath } from '../core/validate';
import { native, type Region } from '../native';
import { writeAtomically, writeAtomicallySync } from './atomic-file';
import {
  CHECKSUM_BYTES,
  CHUNK_BYTES,
  encodePreamble,
  fileBytes,
  type FileKind,
  type Header,
  MAX_HEADER_BYTES,
  padToPage,
  PAGE_BYTES,
  PREAMBLE_BYTES,
} from './format';

export type Section = ArrayBufferView | Region;

/** What a file holds: JSON metadata, and named arrays. */
export interface Contents {
  meta: unknown;
  sections: Record<string, Section>;
}

interface Layout {
  pages: number;
  /** The preamble with the header, then each section. Each starts on a page. */
  parts: Section[];
}

function lengthOf(section: Section): number {
  return ArrayBuffer.isView(section) ? section.byteLength : native().regionLength(section);
}

function copyPart(section: Section, offset: number, target: Uint8Array): void {
  if (ArrayBuffer.isView(section)) {
    target.set(new Uint8Array(section.buffer, section.byteOffset + offset, target.length));
  } else {
    native().readRegion(section, offset, target);
  }
}

function layOut(kind: FileKind, { meta, sections }: Contents): Layout {
  const header: Header = { kind, meta, sections: [] };
  let offset = 0;
  for (const [name, section] of Object.entries(sections)) {
    header.sections.push({ name, offset, bytes: lengthOf(section) });
    offset += padToPage(lengthOf(section));
  }
  const text = Buffer.from(JSON.stringify(header));
  if (text.length > MAX_HEADER_BYTES) {
    throw new NbnnError(
      'LIMIT_EXCEEDED',
      `The header has ${text.length} bytes; the limit is 256 MiB`,
    );
  }
  const pages = (padToPage(PREAMBLE_BYTES + text.length) + offset) / PAGE_BYTES;
  const head = Buffer.concat([encodePreamble({ headerBytes: text.length, pages }), text]);
  return { pages, parts: [head, ...Object.values(sections)] };
}

/** Each chunk is overwritten by the next. */
function* chunksOf({ pages, parts }: Layout): Generator<Uint8Array> {
  const checksums = new Uint8Array(pages * CHECKSUM_BYTES);
  const scratch = new Uint8Array(Math.min(CHUNK_BYTES, pages * PAGE_BYTES));
  let page = 0;
  for (const part of parts) {
    const length = lengthOf(part);
    for (let offset = 0; offset < length; offset += CHUNK_BYTES) {
      const filled = Math.min(CHUNK_BYTES, length - offset);
      const chunk = scratch.subarray(0, padToPage(filled)).fill(0, filled);
      copyPart(part, offset, chunk.subarray(0, filled));
      checksums.set(native().checksumPages(chunk, page), page * CHECKSUM_BYTES);
      page += chunk.length / PAGE_BYTES;
      yield chunk;
    }
  }
  yield checksums;
}

/** Writes a file atomically, and syncs it. */
export async function saveContainer(
  path: string,
  kind: FileKind,
  contents: Contents,
  signal?: AbortSignal,
): Promise<void> {
  await writeAtomically(checkPath('path', path), chunksOf(layOut(kind, contents)), signal);
}

export function saveContainerSync(path: string, kind: FileKind, contents: Contents): void {
  writeAtomicallySync(checkPath('path', path), chunksOf(layOut(kind, contents)));
}

/** The same bytes as the file. */
export function encodeContainer(kind: FileKind, contents: Contents): Buffer {
  const layout = layOut(kind, contents);
  const size = fileBytes(layout.pages);
  if (size > constants.MAX_LENGTH) {
    throw new NbnnError('LIMIT_EXCEEDED', `${size} bytes do not fit a Buffer: save a file instead`);
  }
  const buffer = Buffer.allocUnsafe(size);
  let offset = 0;
  for (const chunk of chunksOf(layout)) {
    buffer.set(chunk, offset);
    offset += chunk.length;
  }
  return buffer;
}

/** Frees the native sections of contents that have been written. */
export function releaseContents({ sections }: Contents): void {
  for (const section of Object.values(sections)) {
    if (!ArrayBuffer.isView(section)) native().release(section);
  }
}
