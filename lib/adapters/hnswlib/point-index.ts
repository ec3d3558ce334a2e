import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { messageOf } from '../../core/errors';
import { runAtOnce, runInTurns } from '../../core/turns';
import {
  type Container,
  openContainer,
  openContainerSync,
  saveContainer,
  saveContainerSync,
} from '../../storage';
import { METRICS } from '../../search/config';
import { importIndex, importIndexSync } from '../../search/internal';
import type { Metric, SearchOptions, VectorIndexOptions } from '../../search/types';
import { checkLength, checkOneString, copyPoint, hnswlibError, signature } from './arguments';
import {
  emptyContents,
  exportContents,
  importContents,
  type IndexContents,
  pour,
} from './contents';
import type { ByteSource, ForeignIndex } from './foreign-file';
import type { FilterFunction, SearchResult } from './point-store';

/** `l2` is the squared Euclidean distance, `ip` is 1 − dot, and `cosine` is 1 − cos. */
export type SpaceName = Metric;

export type SearchArguments = [queryPoint: number[], numNeighbors: number, filter?: FilterFunction];

const checkConstructor = signature(['string', 'number']);
const checkSearch = signature(['array', 'number', 'function?']);
const OWN_FILE_START = 'NBNN';

function byteSource(descriptor: number): ByteSource {
  return {
    size: fstatSync(descriptor).size,
    read(offset, length) {
      const bytes = Buffer.alloc(length);
      readSync(descriptor, bytes, 0, length, offset);
      return bytes;
    },
  };
}

function openFile(filename: string): { source(): ByteSource; isOwn(): boolean; close(): void } {
  try {
    const descriptor = openSync(filename, 'r');
    const source = (): ByteSource => byteSource(descriptor);
    return {
      source,
      isOwn: () => source().read(0, OWN_FILE_START.length).toString('latin1') === OWN_FILE_START,
      close: () => closeSync(descriptor),
    };
  } catch (cause) {
    throw hnswlibError(`failed to open file: ${filename}`, { cause });
  }
}

/** What `HierarchicalNSW` and `BruteforceSearch` share. */
export abstract class PointIndex {
  readonly #metric: Metric;
  readonly #dimensions: number;
  #point?: Float32Array;
  /** @internal Undefined until `initIndex` or `readIndex`. */
  protected contents?: IndexContents;

  constructor(...args: [spaceName: SpaceName, numDimensions: number]) {
    checkConstructor(args);
    if (!METRICS.includes(args[0]))
      throw new Error('Wrong space name, expected "l2", "ip", or "cosine".');
    this.#metric = args[0];
    this.#dimensions = args[1] >>> 0;
  }

  /** Saves the index as it is now, in nbnn's format, which hnswlib-node cannot read. */
  writeIndex(...args: [filename: string]): Promise<boolean> {
    checkOneString(args);
    if (!this.contents) return Promise.reject(hnswlibError('search index is not constructed.'));
    return saveContainer(args[0], 'index', exportContents(this.contents)).then(() => true);
  }

  /** `writeIndex`, at once. */
  writeIndexSync(...args: [filename: string]): void {
    checkOneString(args);
    if (!this.contents) throw new Error('Search index is not constructed.');
    saveContainerSync(args[0], 'index', exportContents(this.contents));
  }

  /** How many points the index may hold. */
  getMaxElements(): number {
    return this.contents?.maxElements ?? 0;
  }

  /** How many points it holds, with those marked as deleted. */
  getCurrentCount(): number {
    return this.contents ? this.contents.live.size + this.contents.deleted.size : 0;
  }

  /** The length of a point. */
  getNumDimensions(): number {
    return this.#dimensions;
  }

  /** @internal */
  protected abstract readonly type: VectorIndexOptions['type'];

  /** @internal */
  protected abstract readForeign(source: ByteSource, dimensions: number): ForeignIndex;

  /** @internal */
  protected initialized(): IndexContents {
    if (this.contents) return this.contents;
    throw new Error('Search index has not been initialized, call `initIndex` in advance.');
  }

  /** @internal */
  protected initialize(maxElements: number, seed: number): void {
    this.#replace(emptyContents({ ...this.#options(), seed }, maxElements));
  }

  /** @internal The point as floats, valid until the next call. */
  protected readPoint(point: number[]): Float32Array {
    this.initialized();
    checkLength(point, this.#dimensions);
    return copyPoint(point, (this.#point ??= new Float32Array(this.#dimensions)));
  }

  /** @internal */
  protected search(
    args: SearchArguments,
    effortFor: (k: number) => SearchOptions<number>,
  ): SearchResult {
    checkSearch(args);
    const [point, count, filter] = args;
    const query = this.readPoint(point);
    const { live, maxElements } = this.initialized();
    const k = count >>> 0;
    if (k > maxElements) {
      throw new Error(
        `Invalid the number of k-nearest neighbors (cannot be given a value greater than \`maxElements\`: ${maxElements}).`,
      );
    }
    live.flush();
    // A filter may call the index, which would overwrite the query.
    return live.search(filter ? query.slice() : query, k, effortFor(k), filter);
  }

  /** @internal */
  protected async read(filename: string): Promise<boolean> {
    const file = openFile(filename);
    let container: Container | undefined;
    try {
      container = file.isOwn() ? await openContainer(filename, 'index') : undefined;
      const { contents, fill } = container
        ? importContents(
            container,
            await importIndex(container, '', container.meta),
            this.#options(),
          )
        : pour(this.readForeign(file.source(), this.#dimensions), this.#options());
      await runInTurns(fill);
      await contents.live.build();
      this.#replace(contents);
      return true;
    } catch (cause) {
      throw hnswlibError(messageOf(cause), { cause });
    } finally {
      container?.dispose();
      file.close();
    }
  }

  /** @internal */
  protected readAtOnce(filename: string): void {
    const file = openFile(filename);
    let container: Container | undefined;
    try {
      container = file.isOwn() ? openContainerSync(filename, 'index') : undefined;
      const { contents, fill } = container
        ? importContents(container, importIndexSync(container, '', container.meta), this.#options())
        : pour(this.readForeign(file.source(), this.#dimensions), this.#options());
      runAtOnce(fill);
      contents.live.flush();
      this.#replace(contents);
    } catch (cause) {
      throw hnswlibError(messageOf(cause), { cause });
    } finally {
      container?.dispose();
      file.close();
    }
  }

  #options(): VectorIndexOptions {
    return { dimensions: this.#dimensions, metric: this.#metric, type: this.type };
  }

  #replace(contents: IndexContents): void {
    this.contents?.live.index.dispose();
    this.contents = contents;
  }
}
