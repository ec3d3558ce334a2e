// The JSON header of index and model files. native/core/container.h has the pages around it.
import { NbnnError } from '../core/errors';

export const PAGE_BYTES = 4096;
export const CHECKSUM_BYTES = 8;

export type FileKind = 'index' | 'model';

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

export function damaged(source: string, reason: string, cause?: unknown): NbnnError {
  return new NbnnError('DAMAGED_FILE', `${source} is damaged: ${reason}`, { cause });
}

export function parseHeader(text: string, kind: FileKind, source: string): Header {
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
  return header;
}
