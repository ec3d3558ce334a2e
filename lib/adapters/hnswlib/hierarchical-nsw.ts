import type { SearchOptions } from '../../search/types';
import {
  checkOneNumber,
  hnswlibError,
  type InitOptions,
  labelOf,
  readInitOptions,
  signature,
} from './arguments';
import { readGraphFile } from './foreign-file';
import { PointIndex, type SearchArguments } from './point-index';
import type { SearchResult } from './point-store';
import { dot } from './spaces';

type ReadArguments = [filename: string, allowReplaceDeleted?: boolean];

const DEFAULT_EF = 10;
const DEFAULT_SEED = 100;

const checkRead = signature(['string', 'boolean?']);
const checkAddPoint = signature(['array', 'number', 'boolean?']);

/** Fitted so that recall is at least hnswlib's at the same `ef`: bench/hnswlib-program shows both. */
function effortOf(ef: number, k: number): SearchOptions<number> {
  const kept = Math.max(k, DEFAULT_EF);
  const candidates = Math.max(ef, kept);
  // On data with no structure, the reach alone would walk the whole graph.
  return { reach: 0.04 + 0.062 * Math.log(candidates / kept), checks: 1000 + 80 * candidates };
}

/** Approximate search, with the methods of hnswlib-node's class of this name. */
export class HierarchicalNSW extends PointIndex {
  /** @internal */
  protected readonly type = 'auto';
  /** @internal */
  protected readonly readForeign = readGraphFile;
  #ef = DEFAULT_EF;
  #allowReplaceDeleted = false;
  /** The labels whose places new points may take, the next one last. Some may be live again. */
  #vacancies: number[] = [];

  /** Empties the index, and sets how many points it may hold. That takes no memory yet. */
  initIndex(
    maxElements: number,
    m?: number,
    efConstruction?: number,
    randomSeed?: number,
    allowReplaceDeleted?: boolean,
  ): void;
  initIndex(options: InitOptions): void;
  initIndex(...args: unknown[]): void {
    const { maxElements, randomSeed = DEFAULT_SEED, allowReplaceDeleted } = readInitOptions(args);
    this.initialize(maxElements >>> 0, randomSeed >>> 0);
    this.#start(allowReplaceDeleted);
  }

  /** Opens a file that this class or hnswlib-node's wrote. A failure leaves the index as it was. */
  readIndex(...args: ReadArguments): Promise<boolean> {
    checkRead(args);
    return this.read(args[0]).then((done) => {
      this.#start(args[1]);
      return done;
    });
  }

  /** `readIndex`, at once. */
  readIndexSync(...args: ReadArguments): void {
    checkRead(args);
    this.readAtOnce(args[0]);
    this.#start(args[1]);
  }

  /** Sets how many points the index may hold. */
  resizeIndex(...args: [newMaxElements: number]): void {
    checkOneNumber(args);
    const contents = this.initialized();
    if (args[0] >>> 0 < this.getCurrentCount()) {
      throw hnswlibError('Cannot resize, max element is less than the current number of elements');
    }
    contents.maxElements = args[0] >>> 0;
  }

  /** Adds a point, or replaces the one with this label. The next search or write indexes it. */
  addPoint(...args: [point: number[], label: number, replaceDeleted?: boolean]): void {
    checkAddPoint(args);
    const values = this.readPoint(args[0]);
    const label = labelOf(args[1]);
    const replaceDeleted = args[2] ?? false;
    const { live, deleted, maxElements } = this.initialized();
    if (replaceDeleted && !this.#allowReplaceDeleted) {
      throw hnswlibError('Replacement of deleted elements is disabled in constructor');
    }
    if (deleted.has(label) && this.#allowReplaceDeleted && !replaceDeleted) {
      throw hnswlibError(
        "Can't use addPoint to update deleted elements if replacement of deleted elements is enabled.",
      );
    }
    const hasPlace = deleted.has(label) || live.has(label);
    const place = hasPlace ? label : replaceDeleted ? this.#nextVacancy() : undefined;
    if (place === undefined && this.getCurrentCount() >= maxElements) {
      throw hnswlibError('The number of elements exceeds the specified limit');
    }
    live.set(label, values);
    if (place !== undefined) deleted.delete(place);
  }

  /** Hides a point from searches. It keeps its place, and can be brought back. */
  markDelete(...args: [label: number]): void {
    checkOneNumber(args);
    const label = labelOf(args[0]);
    const { live, deleted } = this.initialized();
    if (deleted.has(label))
      throw hnswlibError('The requested to delete element is already deleted');
    deleted.set(label, this.#livePoint(label));
    live.delete(label);
    if (this.#allowReplaceDeleted) this.#vacancies.push(label);
    if (this.#vacancies.length > 2 * deleted.size) this.#vacancies = [...deleted.keys()];
  }

  /** Brings a deleted point back. */
  unmarkDelete(...args: [label: number]): void {
    checkOneNumber(args);
    const label = labelOf(args[0]);
    const { live, deleted } = this.initialized();
    const values = deleted.get(label);
    if (!values) {
      throw hnswlibError(
        live.has(label) ? 'The requested to undelete element is not deleted' : 'Label not found',
      );
    }
    live.set(label, values);
    deleted.delete(label);
  }

  /** The nearest points that are not deleted and pass the filter. */
  searchKnn(...args: SearchArguments): SearchResult {
    return this.search(args, (k) => effortOf(this.#ef, k));
  }

  /** Every label, with those marked as deleted, in no set order. */
  getIdsList(): number[] {
    return this.contents ? [...this.contents.live.labels(), ...this.contents.deleted.keys()] : [];
  }

  /** A point as hnswlib stores it: as floats and, under `cosine`, at length 1. */
  getPoint(...args: [label: number]): number[] {
    checkOneNumber(args);
    if (!this.contents) return [];
    const values = this.#livePoint(labelOf(args[0]));
    const isCosine = this.contents.live.index.metric === 'cosine';
    const length = (isCosine && Math.fround(Math.sqrt(dot(values, values)))) || 1;
    return Array.from(values, (value) => Math.fround(value / length));
  }

  /** The effort of a search. */
  getEf(): number {
    this.initialized();
    return this.#ef;
  }

  /** Sets the effort of a search. A larger one finds more of the true neighbours. */
  setEf(...args: [ef: number]): void {
    checkOneNumber(args);
    this.initialized();
    this.#ef = args[0] >>> 0;
  }

  #start(allowReplaceDeleted: boolean = false): void {
    this.#ef = DEFAULT_EF;
    this.#allowReplaceDeleted = allowReplaceDeleted;
    this.#vacancies = allowReplaceDeleted ? [...this.initialized().deleted.keys()] : [];
  }

  #livePoint(label: number): Float32Array {
    const values = this.initialized().live.get(label);
    if (!values) throw hnswlibError('Label not found');
    return values;
  }

  #nextVacancy(): number | undefined {
    const { deleted } = this.initialized();
    while (this.#vacancies.length > 0 && !deleted.has(this.#vacancies.at(-1)!))
      this.#vacancies.pop();
    return this.#vacancies.at(-1);
  }
}
