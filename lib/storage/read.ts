import { checkPath, invalid } from '../core/validate';
import {
  type JobOptions,
  native,
  type NativeJob,
  type OpenedFile,
  type Outcome,
  runJob,
  type Sections,
} from '../native';
import { Container } from './container';
import { type FileKind, parseHeader } from './header';

const AT_ONCE = { threads: 1 };

/** Starts reading the sections, and gives what makes a container of them. */
function readSections<Job extends NativeJob>(
  { version, header: text, reader }: OpenedFile,
  source: string,
  kind: FileKind,
  job: Job,
): [Outcome<Job, Sections>, (sections: Sections) => Container] {
  try {
    const { meta, sections: entries } = parseHeader(text, kind, source);
    const names = entries.map(({ name }) => name);
    return [
      native().readSections(reader, entries, job),
      (sections) => new Container(source, version, meta, names, sections),
    ];
  } finally {
    native().release(reader);
  }
}

/** Reads and verifies a whole file or, with `mmap`, maps it and verifies each block on first use. */
export async function openContainer(
  path: string,
  kind: FileKind,
  { mmap = false, ...options }: { mmap?: boolean } & JobOptions = {},
): Promise<Container> {
  checkPath('path', path);
  return runJob(options, async (job) => {
    const [sections, contain] = readSections(
      await native().openFile(path, mmap, job),
      path,
      kind,
      job,
    );
    return contain(await sections);
  });
}

export function openContainerSync(path: string, kind: FileKind): Container {
  const file = native().openFile(checkPath('path', path), false, AT_ONCE);
  const [sections, contain] = readSections(file, path, kind, AT_ONCE);
  return contain(sections);
}

export function decodeContainer(bytes: Uint8Array, kind: FileKind): Container {
  if (!ArrayBuffer.isView(bytes)) throw invalid('buffer', 'a Buffer or a Uint8Array', bytes);
  const file = native().openBytes(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength));
  const [sections, contain] = readSections(file, 'The buffer', kind, AT_ONCE);
  return contain(sections);
}
