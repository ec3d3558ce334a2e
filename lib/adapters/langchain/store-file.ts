// A saved store is the file of its index, with the store's options beside it, for when it is empty.
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { DocumentInterface } from '@langchain/core/documents';
import { fileError } from '../../core/errors';
import { checkPath } from '../../core/validate';
import {
  type Id,
  type LoadOptions,
  type OpenOptions,
  VectorIndex,
  type VectorIndexOptions,
} from '../../search';
import { exportIndex, importIndex } from '../../search/internal';
import { type Container, openContainer, saveContainer } from '../../storage';
import { checkIndexOptions, holdsIndex } from '../indexes';
import { recordOf } from './documents';

export interface SavedStore {
  options: Partial<VectorIndexOptions>;
  /** Undefined for a store that never had a document. */
  index?: VectorIndex<string>;
}

const FILE_NAME = 'store.nbnn';
/** Lies in a folder while a saved store is taken into it. */
const IMPORT_MARK = 'store.importing';
const NEWLINE = 0x0a;

export async function saveStore(directory: string, { options, index }: SavedStore): Promise<void> {
  await mkdir(checkPath('directory', directory), { recursive: true }).catch((cause: unknown) => {
    throw fileError('create', directory, cause);
  });
  await saveContainer(join(directory, FILE_NAME), 'index', {
    meta: { store: { ...options, threads: undefined }, hasIndex: index !== undefined },
    sections: index ? (await exportIndex(index, '')).sections : {},
  });
}

/** Format 1 kept the documents apart from the index, as lines of JSON. */
function readFormat1(container: Container): (DocumentInterface & { id: string })[] {
  const { buffer, byteOffset, length } = container.array('documents', Uint8Array);
  const bytes = Buffer.from(buffer, byteOffset, length);
  const documents = [];
  for (let start = 0; start < bytes.length;) {
    const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    try {
      documents.push(Object(JSON.parse(bytes.toString('utf8', start, end))));
    } catch (cause) {
      throw container.damaged(`document ${documents.length} is not JSON`, cause);
    }
    start = end;
  }
  return documents;
}

async function readIndex(container: Container, loading: LoadOptions): Promise<SavedStore['index']> {
  const { threads, signal } = loading;
  const open = (metadataOf?: (id: Id) => object | undefined): Promise<VectorIndex<string>> =>
    importIndex<string>(container, '', container.meta, { threads, signal }, metadataOf);
  if (container.version > 1) {
    const { hasIndex } = Object(container.meta) as { hasIndex?: boolean };
    if (hasIndex === undefined) throw container.damaged('it holds no LangChain store');
    return hasIndex ? open() : undefined;
  }
  const documents = readFormat1(container);
  if (documents.length === 0) return undefined;
  const records = new Map<Id, object>(documents.map((each, at) => [each.id, recordOf(each, at)]));
  const index = await open((id) => records.get(id));
  if (records.size !== index.size || !index.ids().every((id) => records.has(id))) {
    index.dispose();
    throw container.damaged('its documents do not match its vectors');
  }
  return index;
}

export async function loadStore(directory: string, loading: LoadOptions): Promise<SavedStore> {
  const { mmap, signal, threads } = loading;
  const path = join(checkPath('directory', directory), FILE_NAME);
  const container = await openContainer(path, 'index', { mmap, signal });
  try {
    const { store } = Object(container.meta) as { store?: SavedStore['options'] };
    container.interpret(() => checkIndexOptions(store ?? {}));
    return { options: { ...store, threads }, index: await readIndex(container, loading) };
  } finally {
    container.dispose();
  }
}

/** Takes what `save` wrote into an index in the same folder, as one change. The file stays. */
async function importSaved(folder: string, given: OpenOptions): Promise<SavedStore> {
  const { signal, ...settings } = given;
  const saved = await loadStore(folder, { mmap: true, threads: given.threads, signal });
  const options = { ...saved.options, ...settings };
  if (!saved.index) return { options };
  using source = saved.index;
  const mark = join(folder, IMPORT_MARK);
  await writeFile(mark, '').catch((cause: unknown) => {
    throw fileError('write', mark, cause);
  });
  const index = await VectorIndex.open<string>(folder, {
    ...options,
    dimensions: source.dimensions,
  });
  try {
    const ids = source.ids();
    const [vectors, metadata] = [
      ids.map((id) => source.get(id)!),
      ids.map((id) => source.getMetadata(id)),
    ];
    if (index.size === 0) await index.add(vectors, ids, { metadata, signal });
    await rm(mark);
    return { options, index };
  } catch (error) {
    await index.close();
    throw error;
  }
}

/** The store in a folder. It has no index if the folder is new, since `dimensions` may be unknown. */
export async function openStore(folder: string, given: OpenOptions): Promise<SavedStore> {
  const { readOnly, signal, ...options } = given;
  const has = (name: string): boolean => existsSync(join(checkPath('folder', folder), name));
  if (!readOnly && ((has(IMPORT_MARK) && has(FILE_NAME)) || !(await holdsIndex(folder)))) {
    return has(FILE_NAME) ? importSaved(folder, { ...options, signal }) : { options };
  }
  const index = await VectorIndex.open<string>(folder, given);
  return { options: { ...options, metric: index.metric }, index };
}
