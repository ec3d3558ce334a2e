import { join } from 'node:path';
import { cachedFile } from '../cache';
import type { DataSet } from '../sets';
import type { Cases } from './cases';
import { STORES } from './stores';

/** The closed folder of a store that holds the set. Delete it from the cache to build anew. */
export function folderOf(store: string, set: DataSet, { fieldsOf }: Cases): Promise<string> {
  return cachedFile(join(set.folder, `filters-${store}`), (path) =>
    STORES[store].create(path, { ...set, fieldsOf }),
  );
}
