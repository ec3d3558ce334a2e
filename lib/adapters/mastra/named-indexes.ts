import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileError, NbnnError } from '../../core/errors';
import { Queue } from '../../core/queue';
import { checkPath, invalid, show } from '../../core/validate';
import { type Metric, VectorIndex, type VectorIndexOptions } from '../../search';
import { checkIndexOptions, holdsIndex } from '../indexes';

export type IndexSettings = Omit<VectorIndexOptions, 'dimensions' | 'metric'>;

/** A name is that of a folder too. */
const NAME = /^\w[\w.-]{0,199}$/;

/** Indexes by name, in memory or each in a folder that is opened on first use. */
export class NamedIndexes {
  readonly #open = new Map<string, VectorIndex<string>>();
  /** Calls take turns, so that no folder is opened twice and the order of writes holds. */
  readonly #turns = new Queue();
  #closed = false;

  constructor(
    private readonly root: string | undefined,
    private readonly settings: IndexSettings,
  ) {
    if (root !== undefined) checkPath('folder', root);
    checkIndexOptions(settings);
  }

  async names(): Promise<string[]> {
    const { root } = this;
    if (root === undefined || !existsSync(root)) return [...this.#open.keys()].sort();
    const entries = await readdir(root, { withFileTypes: true }).catch((cause: unknown) => {
      throw fileError('list', root, cause);
    });
    const names = entries.flatMap((entry) => (entry.isFile() ? [] : entry.name)).sort();
    const areIndexes = await Promise.all(
      names.map(
        (name) => this.#open.has(name) || (NAME.test(name) && holdsIndex(join(root, name))),
      ),
    );
    return names.filter((_, at) => areIndexes[at]);
  }

  get(name: string): Promise<VectorIndex<string>> {
    return this.#turns.run(async () => {
      const index = await this.#find(name);
      if (index) return index;
      throw new NbnnError('INVALID_ARGUMENT', `There is no index ${show(name)}: call createIndex`);
    });
  }

  /** The index of this name as it is, or else a new one. */
  ensure(name: string, dimensions: number, metric: Metric): Promise<VectorIndex<string>> {
    return this.#turns.run(async () => {
      const options = { ...this.settings, dimensions, metric };
      const folder = this.#folderOf(name);
      const index =
        (await this.#find(name)) ??
        (folder
          ? await VectorIndex.open<string>(folder, options)
          : new VectorIndex<string>(options));
      this.#open.set(name, index);
      return index;
    });
  }

  /** Opens it first, so that it deletes no folder of another kind, nor one that is being written. */
  delete(name: string): Promise<void> {
    return this.#turns.run(async () => {
      const index = await this.#find(name);
      if (!index) return;
      this.#open.delete(name);
      await index.close();
      const folder = this.#folderOf(name);
      if (!folder) return;
      await rm(folder, { recursive: true }).catch((cause: unknown) => {
        throw fileError('delete', folder, cause);
      });
    });
  }

  close(): Promise<void> {
    return this.#turns.run(async () => {
      const indexes = [...this.#open.values()];
      this.#closed = true;
      this.#open.clear();
      await Promise.all(indexes.map((index) => index.close()));
    });
  }

  #folderOf(name: string): string | undefined {
    if (this.#closed) throw new NbnnError('DISPOSED', 'The store has been closed');
    if (typeof name !== 'string' || !NAME.test(name)) {
      throw invalid('indexName', 'letters, digits, _, . or -', name);
    }
    return this.root && join(this.root, name);
  }

  async #find(name: string): Promise<VectorIndex<string> | undefined> {
    const folder = this.#folderOf(name);
    if (!this.#open.has(name) && folder && (await holdsIndex(folder))) {
      this.#open.set(name, await VectorIndex.open<string>(folder, this.settings));
    }
    return this.#open.get(name);
  }
}
