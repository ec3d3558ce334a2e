import { checkOneNumber, checkOneString, hnswlibError, labelOf, signature } from './arguments';
import { readListFile } from './foreign-file';
import { PointIndex, type SearchArguments } from './point-index';
import type { SearchResult } from './point-store';

const checkAddPoint = signature(['array', 'number']);

/** Exact search, with the methods of hnswlib-node's class of this name. */
export class BruteforceSearch extends PointIndex {
  /** @internal */
  protected readonly type = 'flat';
  /** @internal */
  protected readonly readForeign = readListFile;

  /** Empties the index, and sets how many points it may hold. That takes no memory yet. */
  initIndex(...args: [maxElements: number]): void {
    checkOneNumber(args);
    this.initialize(args[0] >>> 0, 0);
  }

  /** Opens a file that this class or hnswlib-node's wrote. A failure leaves the index as it was. */
  readIndex(...args: [filename: string]): Promise<boolean> {
    checkOneString(args);
    return this.read(args[0]);
  }

  /** `readIndex`, at once. */
  readIndexSync(...args: [filename: string]): void {
    checkOneString(args);
    this.readAtOnce(args[0]);
  }

  /** Adds a point, or replaces the one with this label. */
  addPoint(...args: [point: number[], label: number]): void {
    checkAddPoint(args);
    const values = this.readPoint(args[0]);
    const label = labelOf(args[1]);
    const { live, maxElements } = this.initialized();
    if (live.size >= maxElements && !live.has(label)) {
      throw hnswlibError('The number of elements exceeds the specified limit\n');
    }
    live.set(label, values);
  }

  /** Removes the point with this label, if there is one. */
  removePoint(...args: [label: number]): void {
    checkOneNumber(args);
    this.initialized().live.delete(labelOf(args[0]));
  }

  /** The nearest points that pass the filter. */
  searchKnn(...args: SearchArguments): SearchResult {
    return this.search(args, (k) => {
      if (k > 0) return {};
      throw new Error('Invalid the number of k-nearest neighbors (must be a positive number).');
    });
  }
}
