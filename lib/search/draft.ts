// Checks the caller's input and copies it to native memory, a piece at a time. Native work thus
// never reads a buffer that the caller could change or transfer.
import { NbnnError } from '../core/errors';
import { type Loop, loopOver, runAtOnce, runInTurns } from '../core/turns';
import { checkInteger, invalid } from '../core/validate';
import { native, type NativeDraft, type NativeIndex, runJob } from '../native';
import { type Config, MAX_VECTORS } from './config';
import { invalidId, isId, iterateIds, writeId } from './ids';
import { writeMetadata } from './metadata';
import type { Id, Vectors, WithMetadata } from './types';
import { borrowWriter, giveBack, type ValueWriter } from './values';
import { countRows, refusal, valuesOfRows } from './vectors';

const VALUES_PER_STEP = 2 ** 17;
const LEAST_VALUES_TOUCHED = 2 ** 21;
const ENTRIES_PER_STEP = 2048;
const BYTES_PER_STEP = 2 ** 18;

/** Change::List in native/collection/change.h. */
export const LISTS = { removedIds: 0, removedWhere: 1, ids: 2, metadata: 3, edits: 4 } as const;

export interface DraftTarget {
  readonly index: NativeIndex;
  readonly config: Config;
}

/** The input of one write or search. Unused capacity costs no memory. */
export class Draft {
  readonly handle: NativeDraft;
  /** Of its rows. */
  count = 0;
  /** About how much it holds. */
  bytes = 0;
  readonly #config: Config;

  /** `isStored` says that the rows must fit the index's `storage`. */
  constructor(
    { index, config }: DraftTarget,
    readonly capacity: number = 0,
    isStored: boolean = false,
  ) {
    if (capacity > MAX_VECTORS) {
      throw new NbnnError('LIMIT_EXCEEDED', `${capacity} vectors are more than ${MAX_VECTORS}`);
    }
    this.#config = config;
    this.handle = native().createDraft(index, capacity, isStored);
  }

  get unfilledValues(): number {
    return (this.capacity - this.count) * this.#config.dimensions;
  }

  rows(vectors: Vectors, name: string): Loop {
    const { dimensions } = this.#config;
    return loopOver(
      countRows(name, vectors, dimensions),
      Math.ceil(VALUES_PER_STEP / dimensions),
      (first, end) => {
        const values = valuesOfRows(name, vectors, dimensions, first, end);
        const bad = native().draftRows(this.handle, this.count, end - first, values);
        if (bad) throw refusal(name, vectors, this.#config, first, bad);
        this.count += end - first;
        this.bytes += 4 * values.length;
      },
    );
  }

  /** `rows`, at once. */
  append(vectors: Vectors, name: string = 'vectors'): void {
    runAtOnce(this.rows(vectors, name));
  }

  /** `note` is told of each id. */
  ids(list: number, name: string, ids: unknown, note?: (id: Id, row: number) => void): Loop {
    const iterator = iterateIds(name, ids);
    return this.#entries(list, (writer, row) => {
      const { done, value: id } = iterator.next() as IteratorResult<unknown, unknown>;
      if (done) return false;
      if (!isId(id)) throw invalidId(`row ${row} of ${name}`, id);
      note?.(id, row);
      writeId(writer, id);
      return true;
    });
  }

  /** For all of its rows. Neighbours that share one object are written once. */
  metadata({ metadata, runs }: WithMetadata): Loop | undefined {
    if (metadata === undefined && runs === undefined) return undefined;
    const expected = runs === undefined ? this.count : runs?.length;
    if (!Array.isArray(metadata) || metadata.length !== expected) {
      const found: unknown = Array.isArray(metadata) ? metadata.length : metadata;
      throw invalid(
        'metadata',
        `one object for each of ${expected} ${runs === undefined ? 'vectors' : 'runs'}`,
        found,
      );
    }
    let [next, covered] = [0, 0];
    return this.#entries(LISTS.metadata, (writer) => {
      if (next >= expected) {
        if (covered !== this.count)
          throw invalid('the sum of runs', `${this.count}, the number of vectors,`, covered);
        return false;
      }
      const row = next;
      const object: unknown = metadata[row];
      let length = 0;
      for (
        ;
        next < Math.min(expected, row + 4096) && (next === row || metadata[next] === object);
        next++
      ) {
        length +=
          runs === undefined ? 1 : checkInteger(`row ${next} of runs`, runs[next], 0, this.count);
      }
      covered += length;
      writer.number(length);
      writeMetadata(writer, object, () => `row ${row} of metadata`);
      return true;
    });
  }

  values(list: number, bytes: Uint8Array, length: number = bytes.length): void {
    native().draftValues(this.handle, list, bytes, length);
    this.bytes += length;
  }

  /** For a draft that no call will take. */
  dispose(): void {
    native().release(this.handle);
  }

  #entries(list: number, writeNext: (writer: ValueWriter, row: number) => boolean): Loop {
    let row = 0;
    return () => {
      const writer = borrowWriter();
      let goesOn = true;
      for (
        const end = row + ENTRIES_PER_STEP;
        goesOn && row < end && writer.length < BYTES_PER_STEP;
        row++
      ) {
        goesOn = writeNext(writer, row);
      }
      this.values(list, writer.bytes, writer.length);
      giveBack(writer);
      return goesOn;
    };
  }
}

/** A draft, and the loop that fills it. */
export interface Drafting {
  draft: Draft;
  fill: Loop;
}

/** The same loop, which frees the draft if the input turns out to be bad. */
export function drafting(draft: Draft, fill: Loop): Drafting {
  return {
    draft,
    fill() {
      try {
        return fill();
      } catch (error) {
        draft.dispose();
        throw error;
      }
    },
  };
}

/** The first piece is copied during the call. There is no promise if that was all. */
export function fillInTurns(
  { draft, fill }: Drafting,
  signal?: AbortSignal,
): Promise<void> | undefined {
  if (!fill()) return undefined;
  if (draft.unfilledValues < LEAST_VALUES_TOUCHED) return runInTurns(fill, signal);
  const touching = runJob({ signal }, (job) => native().touchDraft(draft.handle, job));
  return touching.then(() => runInTurns(fill, signal));
}

export function draftQueries(
  target: DraftTarget,
  queries: Vectors,
  name: string = 'queries',
): Drafting {
  const draft = new Draft(target, countRows(name, queries, target.config.dimensions));
  return drafting(draft, draft.rows(queries, name));
}
