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

/** A list of pieces is written as one section. Joining them first would stall the event loop. */
export type Section = ArrayBufferView | Region | Uint8Array[];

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

type Piece = ArrayBufferView | Region;

function piecesOf(section: Section): Piece[] {
  return Array.isArray(section) ? section : [section];
}

function lengthOf(section: Section): number {
  if (Array.isArray(section)) return section.reduce((total, piece) => total + piece.length, 0);
  return ArrayBuffer.isView(section) ? section.byteLength : native().regionLength(section);
}

/** Returns a function that fills its argument with the section's next bytes. */
function readerOf(section: Section): (target: Uint8Array) => void {
  const pieces = piecesOf(section);
  let [index, offset] = [0, 0];
  return (target) => {
    for (let filled = 0; filled < target.length;) {
      const piece = pieces[index];
      const part = target.subarray(filled, filled + lengthOf(piece) - offset);
      if (ArrayBuffer.isView(piece)) {
        part.set(new Uint8Array(piece.buffer, piece.byteOffset + offset, part.length));
      } else {
        native().readRegion(piece, offset, part);
      }
      filled += part.length;
      offset += part.length;
      if (offset === lengthOf(piece)) [index, offset] = [index + 1, 0];
    }
  };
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
    const read = readerOf(part);
    for (let offset = 0; offset < length; offset += CHUNK_BYTES) {
      const filled = Math.min(CHUNK_BYTES, length - offset);
      const chunk = scratch.subarray(0, padToPage(filled)).fill(0, filled);
      read(chunk.subarray(0, filled));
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
  for (const piece of Object.values(sections).flatMap(piecesOf)) {
    if (!ArrayBuffer.isView(piece)) native().release(piece);
  }
}
