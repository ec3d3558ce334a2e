import { randomInt } from 'node:crypto';
import { mix } from '../core/random';
import type { Id } from './types';

// Ids may come from a service's users, who must not be able to choose ones that collide.
const SALT = randomInt(2 ** 31);

function hash(id: Id): number {
  if (typeof id === 'number') return mix(mix(id ^ SALT) + Math.floor(id / 2 ** 32));
  let state = SALT;
  for (let i = 0; i < id.length; i++) {
    state = Math.imul(state ^ id.charCodeAt(i), 0x5bd1e995);
    state ^= state >>> 15;
  }
  return mix(state);
}

/**
 * Finds the slots of an id, by open addressing. A Map stops at 16.7 million entries, stalls the
 * event loop when it grows, and could not answer for an earlier state of the index.
 */
export class IdLookup {
  /** The slots before this are known. */
  #known = 0;
  /** One more than the latest slot of an id, or 0. */
  readonly #entries: Int32Array;
  /** For each slot, one more than the slot that had the same id before it, or 0. */
  readonly #earlier: Int32Array;

  constructor(
    readonly capacity: number,
    private readonly idAt: (slot: number) => Id,
  ) {
    this.#entries = new Int32Array(2 ** Math.ceil(Math.log2(1.5 * capacity)));
    this.#earlier = new Int32Array(capacity);
  }

  learnUpTo(end: number): void {
    for (; this.#known < end; this.#known++) {
      const place = this.#placeOf(this.idAt(this.#known));
      if (this.#entries[place] !== 0) this.#earlier[this.#known] = this.#entries[place];
      this.#entries[place] = this.#known + 1;
    }
  }

  /** The last slot before `end` with this id, or −1. */
  latest(id: Id, end: number): number {
    this.learnUpTo(end);
    let slot = this.#entries[this.#placeOf(id)] - 1;
    while (slot >= end) slot = this.earlier(slot);
    return slot;
  }

  earlier(slot: number): number {
    return this.#earlier[slot] - 1;
  }

  #placeOf(id: Id): number {
    const entries = this.#entries;
    let place = (hash(id) & (entries.length - 1)) >>> 0;
    while (entries[place] !== 0 && this.idAt(entries[place] - 1) !== id) {
      place = place + 1 === entries.length ? 0 : place + 1;
    }
    return place;
  }
}
