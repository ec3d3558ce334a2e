import { fileError, NbnnError, throwIfAborted } from '../core/errors';
import { runAtOnce, runInTurns, type Steps, wait } from '../core/steps';
import { checkPath, invalid } from '../core/validate';
import { type JobOptions, native, runJob } from '../native';
import { Container } from './container';
import { ASYNC_CALLS, type FileCalls, SYNC_CALLS } from './file-calls';
import {
  CHECKSUM_BYTES,
  CHUNK_BYTES,
  damaged,
  type FileKind,
  type Header,
  padToPage,
  PAGE_BYTES,
  parseHeader,
  parsePreamble,
  type Preamble,
  PREAMBLE_BYTES,
} from './format';

interface Source {
  name: string;
  size: number;
  /** Set where the caller waits for a promise, so that another thread can help. */
  background?: JobOptions;
  /** The bytes may be overwritten by the next read. */
  read(offset: number, length: number): Steps<Buffer>;
}

interface Head extends Preamble {
  header: Header;
  sectionsStart: number;
}

function* readVerified(
  source: Source,
  pages: number,
  offset: number,
  length: number,
): Steps<Buffer> {
  const firstPage = offset / PAGE_BYTES;
  const tableOffset = pages * PAGE_BYTES + firstPage * CHECKSUM_BYTES;
  const tableLength = (padToPage(length) / PAGE_BYTES) * CHECKSUM_BYTES;
  const stored = Buffer.from(yield* source.read(tableOffset, tableLength));
  const bytes = yield* source.read(offset, padToPage(length));
  const computed = native().checksumPages(bytes, firstPage);
  if (!stored.equals(computed)) {
    const page = Math.floor(stored.findIndex((byte, i) => byte !== computed[i]) / CHECKSUM_BYTES);
    throw damaged(
      source.name,
      `the block at byte ${offset + page * PAGE_BYTES} fails its checksum`,
    );
  }
  return bytes.subarray(0, length);
}

function* readHead(source: Source, kind: FileKind): Steps<Head> {
  const start = yield* source.read(0, Math.min(PREAMBLE_BYTES, source.size));
  const preamble = parsePreamble(start, source.size, source.name);
  const length = PREAMBLE_BYTES + preamble.headerBytes;
  const bytes = yield* readVerified(source, preamble.pages, 0, length);
  const sectionsStart = padToPage(length);
  const sectionBytes = preamble.pages * PAGE_BYTES - sectionsStart;
  const header = parseHeader(
    bytes.toString('utf8', PREAMBLE_BYTES),
    sectionBytes,
    kind,
    source.name,
  );
  return { ...preamble, header, sectionsStart };
}

function* readWhole(source: Source, kind: FileKind): Steps<Container> {
  const { header, pages, sectionsStart } = yield* readHead(source, kind);
  const container = new Container(source.name, header.meta);
  try {
    for (const { name, offset, bytes } of header.sections) {
      const region =
        source.background && bytes > CHUNK_BYTES
          ? yield* wait(
              runJob(source.background, (job) => native().createResidentRegion(bytes, job)),
            )
          : native().createRegion(bytes);
      container.attach(name, region);
      for (let done = 0; done < bytes; done += CHUNK_BYTES) {
        const length = Math.min(CHUNK_BYTES, bytes - done);
        const chunk = yield* readVerified(source, pages, sectionsStart + offset + done, length);
        native().writeRegion(region, done, chunk);
        yield;
      }
    }
    return container;
  } catch (error) {
    container.dispose();
    throw error;
  }
}

function* readFile(
  calls: FileCalls,
  path: string,
  kind: FileKind,
  signal?: AbortSignal,
): Steps<Container> {
  const file = yield* wait(calls.open(path, 'r'));
  let scratch = Buffer.alloc(0);
  function* read(offset: number, length: number): Steps<Buffer> {
    if (scratch.length < length) scratch = Buffer.allocUnsafe(length);
    for (let done = 0; done < length;) {
      const count = yield* wait(calls.read(file, scratch, done, length - done, offset + done));
      if (count === 0) throw damaged(path, 'it was truncated while it was read');
      done += count;
    }
    return scratch.subarray(0, length);
  }
  try {
    const { size } = yield* wait(calls.fstat(file));
    const background = calls === ASYNC_CALLS ? { signal } : undefined;
    return yield* readWhole({ name: path, size, read, background }, kind);
  } finally {
    // At once, so that no abort can come between a finished container and its caller.
    SYNC_CALLS.close(file);
  }
}

function mapFile(path: string, kind: FileKind): Container {
  const file = native().mapRegion(path);
  const read = (offset: number, length: number): Steps<Buffer> => {
    const bytes = Buffer.allocUnsafe(length);
    native().readRegion(file, offset, bytes);
    return wait(bytes);
  };
  try {
    const source = { name: path, size: native().regionLength(file), read };
    const { header, pages, sectionsStart } = runAtOnce(readHead(source, kind));
    const body = native().verifiedPages(file, pages, path);
    const container = new Container(path, header.meta);
    for (const { name, offset, bytes } of header.sections) {
      container.attach(name, native().sliceRegion(body, sectionsStart + offset, bytes));
    }
    native().release(body);
    return container;
  } finally {
    native().release(file);
  }
}

function* open(
  calls: FileCalls,
  path: string,
  kind: FileKind,
  mmap?: boolean,
  signal?: AbortSignal,
): Steps<Container> {
  checkPath('path', path);
  try {
    // Opening a pipe would wait for ever.
    if (!(yield* wait(calls.stat(path))).isFile()) {
      throw new NbnnError('WRONG_FORMAT', `${path} is not an nbnn file: it is not a regular file`);
    }
    return mmap ? mapFile(path, kind) : yield* readFile(calls, path, kind, signal);
  } catch (cause) {
    throw fileError('read', path, cause);
  }
}

/** Reads and verifies a whole file or, with `mmap`, maps it and verifies each block on first use. */
export async function openContainer(
  path: string,
  kind: FileKind,
  { mmap, signal }: { mmap?: boolean; signal?: AbortSignal } = {},
): Promise<Container> {
  throwIfAborted(signal);
  return runInTurns(open(ASYNC_CALLS, path, kind, mmap, signal), signal);
}

export function openContainerSync(path: string, kind: FileKind): Container {
  return runAtOnce(open(SYNC_CALLS, path, kind));
}

export function decodeContainer(bytes: Uint8Array, kind: FileKind): Container {
  if (!ArrayBuffer.isView(bytes)) throw invalid('buffer', 'a Buffer or a Uint8Array', bytes);
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const read = (offset: number, length: number): Steps<Buffer> =>
    wait(buffer.subarray(offset, offset + length));
  return runAtOnce(readWhole({ name: 'The buffer', size: buffer.length, read }, kind));
}
