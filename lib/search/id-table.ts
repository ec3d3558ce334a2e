import type { Steps } from '../core/steps';
import { IdLookup } from './id-lookup';
import type { SlotMask } from './slot-mask';
import type { Id } from './types';

export const PAGE_IDS = 1024;

/** The first of consecutive integers, or the ids themselves. */
export type Page = number | Id[];

export type IdKind = 'number' | 'string';

/** The pages of a saved table, which are decoded when they are first used. */
export interface StoredPages {
  read(page: number): Page;
  release(): void;
}

/**
 * The id of each slot. It only grows, so earlier states of the index share it and read a prefix.
 * Consecutive integers take no memory, and ascending ones need no lookup table.
 */
export class IdTable {
  readonly #pages: (Page | undefined)[];
  #lookup?: IdLookup;

  constructor(
    public length: number = 0,
    public kind?: IdKind,
    public ascending: boolean = true,
    private readonly stored?: StoredPages,
  ) {
    this.#pages = new Array<Page | undefined>(Math.ceil(length / PAGE_IDS)).fill(undefined);
  }

  page(index: number): Page {
    return (this.#pages[index] ??= this.stored!.read(index));
  }

  at(slot: number): Id {
    const page = this.page((slot / PAGE_IDS) | 0);
    return typeof page === 'number' ? page + (slot % PAGE_IDS) : page[slot % PAGE_IDS];
  }

  /** Whether every id is its slot. */
  isIdentity(): boolean {
    return (
      this.length === 0 ||
      (this.ascending && this.at(0) === 0 && this.at(this.length - 1) === this.length - 1)
    );
  }

  push(id: Id): void {
    const isNumber = typeof id === 'number';
    if (this.ascending) {
      this.ascending = isNumber && (this.length === 0 || id > (this.at(this.length - 1) as number));
    }
    this.kind = isNumber ? 'number' : 'string';
    const index = (this.length / PAGE_IDS) | 0;
    const offset = this.length % PAGE_IDS;
    const page = offset === 0 ? undefined : this.page(index);
    this.length++;
    if (page === undefined) {
      this.#pages[index] = isNumber ? id : [id];
    } else if (typeof page !== 'number') {
      page[offset] = id;
    } else if (id !== page + offset) {
      this.#pages[index] = [...Array.from({ length: offset }, (_, i) => page + i), id];
    }
  }

  pushRange(first: number, count: number): void {
    for (let done = 0; done < count;) {
      const isWholePage = this.length % PAGE_IDS === 0 && count - done >= PAGE_IDS;
      this.push(first + done++);
      if (isWholePage) {
        this.length += PAGE_IDS - 1;
        done += PAGE_IDS - 1;
      }
    }
  }

  /** Returns a function that takes back what is pushed from now on. */
  checkpoint(): () => void {
    const { length, kind, ascending } = this;
    return () => {
      if (this.length === length) return;
      Object.assign(this, { length, kind, ascending });
      this.#pages.length = Math.ceil(length / PAGE_IDS);
      this.#lookup = undefined;
    };
  }

  /** The last slot before `end` with this id, or −1. */
  find(id: Id, end: number): number {
    if (typeof id !== this.kind || end === 0) return -1;
    if (!this.ascending) return this.#sizedLookup().latest(id, end);
    // The ids are distinct integers, so these bounds meet at once where they are consecutive.
    let low = Math.max(0, end - 1 - ((this.at(end - 1) as number) - (id as number)));
    let high = Math.min(end - 1, (id as number) - (this.at(0) as number));
    while (low <= high) {
      const middle = Math.floor((low + high) / 2);
      const found = this.at(middle);
      if (found === id) return middle;
      if (found < id) low = middle + 1;
      else high = middle - 1;
    }
    return -1;
  }

  /** Does the work of the next `find` in steps. */
  *prepareLookup(): Steps<void> {
    for (let end = 0; !this.ascending && end < this.length;) {
      end = Math.min(this.length, end + 4 * PAGE_IDS);
      this.#sizedLookup().learnUpTo(end);
      if (end < this.length) yield;
    }
  }

  /** The earlier slots whose ids come again from slot `first` on. */
  *superseded(first: number): Steps<number[]> {
    const slots: number[] = [];
    if (this.ascending) return slots;
    if (this.#lookup === undefined || this.#lookup.capacity < this.length)
      yield* this.prepareLookup();
    const lookup = this.#sizedLookup();
    for (let slot = first; slot < this.length; slot++) {
      lookup.learnUpTo(slot + 1);
      if (lookup.earlier(slot) >= 0) slots.push(lookup.earlier(slot));
      if (slot % PAGE_IDS === 0) yield;
    }
    return slots;
  }

  *without(removed: SlotMask): Steps<IdTable> {
    const kept = new IdTable();
    for (let slot = 0; slot < this.length; slot++) {
      const id = this.at(slot);
      if (!removed.has(slot)) kept.push(id);
      if (slot % PAGE_IDS === 0) yield;
    }
    // Every page has been decoded by now.
    this.release();
    return kept;
  }

  release(): void {
    this.stored?.release();
  }

  #sizedLookup(): IdLookup {
    if (this.#lookup === undefined || this.#lookup.capacity < this.length) {
      this.#lookup = new IdLookup(Math.ceil(1.5 * this.length) + 16, (slot) => this.at(slot));
    }
    return this.#lookup;
  }
}
