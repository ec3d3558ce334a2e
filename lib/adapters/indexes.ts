import { NbnnError } from '../core/errors';
import { VectorIndex, type VectorIndexOptions } from '../search';
import { resolveConfig } from '../search/config';

/** Refuses a wrong option at once, where the index is made only when its dimensions are known. */
export function checkIndexOptions(options: Partial<VectorIndexOptions>): void {
  resolveConfig({ ...options, dimensions: options.dimensions ?? 1 });
}

/** Whether `VectorIndex.open` would find an index there. It changes nothing, and throws on damage. */
export async function holdsIndex(folder: string): Promise<boolean> {
  try {
    await (await VectorIndex.open(folder, { readOnly: true })).close();
    return true;
  } catch (error) {
    if (error instanceof NbnnError && error.code === 'FILE_NOT_FOUND') return false;
    throw error;
  }
}
