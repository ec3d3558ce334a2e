import { constants } from 'node:buffer';
import { NbnnError } from '../core/errors';
import { inSequence, type Loop, loopOver, runAtOnce, runInTurns } from '../core/turns';
import { checkPath } from '../core/validate';
import { native, type NativeSection, runJob } from '../native';
import { type FileKind, type Header, padToPage } from './header';

const BYTES_PER_STEP = 2 ** 20;

/** A list of pieces is written as one section. A native one can be written only once. */
export type Section = ArrayBufferView | NativeSection | Uint8Array[];

/** What a file holds: JSON metadata, and named arrays. */
export interface Contents {
  meta: unknown;
  sections: Record<string, Section>;
}

/** The sections in native memory, once `copy` has run. */
function stage(sections: Section[]): { staged: NativeSection[]; copy: Loop } {
  const copies: (() => Loop)[] = [];
  const staged = sections.map((section) => {
    if (!Array.isArray(section) && !ArrayBuffer.isView(section)) return section;
    const target = native().createSection();
    for (const { buffer, byteOffset, byteLength } of Array.isArray(section) ? section : [section]) {
      copies.push(() =>
        loopOver(byteLength, BYTES_PER_STEP, (first, end) =>
          native().extendSection(target, new Uint8Array(buffer, byteOffset + first, end - first)),
        ),
      );
    }
    return target;
  });
  return { staged, copy: inSequence(copies) };
}

function headerOf(kind: FileKind, { meta, sections }: Contents, staged: NativeSection[]): string {
  let offset = 0;
  const entries = Object.keys(sections).map((name, i) => {
    const entry = { name, offset, bytes: native().sectionLength(staged[i]) };
    offset += padToPage(entry.bytes);
    return entry;
  });
  return JSON.stringify({ kind, meta, sections: entries } satisfies Header);
}

function stageAtOnce(kind: FileKind, contents: Contents): [string, NativeSection[]] {
  const { staged, copy } = stage(Object.values(contents.sections));
  runAtOnce(copy);
  return [headerOf(kind, contents, staged), staged];
}

/** Writes a file atomically, and syncs it. */
export async function saveContainer(
  path: string,
  kind: FileKind,
  contents: Contents,
  signal?: AbortSignal,
): Promise<void> {
  checkPath('path', path);
  const { staged, copy } = stage(Object.values(contents.sections));
  await runInTurns(copy, signal);
  await runJob({ signal }, (job) =>
    native().saveFile(path, headerOf(kind, contents, staged), staged, job),
  );
}

export function saveContainerSync(path: string, kind: FileKind, contents: Contents): void {
  native().saveFile(checkPath('path', path), ...stageAtOnce(kind, contents), { threads: 1 });
}

/** The same bytes as the file. */
export function encodeContainer(kind: FileKind, contents: Contents): Buffer {
  return native().encodeFile(...stageAtOnce(kind, contents), (size) => {
    if (size <= constants.MAX_LENGTH) return Buffer.allocUnsafe(size);
    throw new NbnnError('LIMIT_EXCEEDED', `${size} bytes do not fit a Buffer: save a file instead`);
  });
}

/** Replaces any file so that a crash at any moment leaves the old one or the new one. */
export async function writeAtomically(
  path: string,
  chunks: Uint8Array[],
  signal?: AbortSignal,
): Promise<void> {
  const { staged, copy } = stage([chunks]);
  await runInTurns(copy, signal);
  await runJob({ signal }, (job) => native().replaceFile(checkPath('path', path), staged[0], job));
}
