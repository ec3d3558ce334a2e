import { checkNumber } from '../core/validate';
import { sum } from './statistics';

const DEFAULT_BUDGET = 2 ** 30;

/** Options of a {@link Workspace}. */
export interface WorkspaceOptions {
  /** The most bytes that it keeps. The default is 1 GiB. */
  memoryBudget?: number;
}

/** What may fill which share of the budget: the dearer to make again, the larger. */
const SHARES = { pixels: 0.3, sift: 0.4, encoded: 0.7, features: 1, costly: 1 };

/** The share that is kept free for costly values, such as vocabularies. */
const RESERVE = 0.1;

/** The kinds of value that a workspace keeps. */
export type CacheKind = keyof typeof SHARES;

/**
 * Lets several calls of `train` and `evaluate` share decoded images, descriptors and vocabularies.
 * It assumes that the images do not change while it lives.
 */
export class Workspace {
  readonly #budget: number;
  readonly #values = new Map<string, Promise<unknown>>();
  readonly #objectKeys = new WeakMap<object, string>();
  readonly #bytes: Record<CacheKind, number> = {
    pixels: 0,
    sift: 0,
    encoded: 0,
    features: 0,
    costly: 0,
  };
  #objectCount = 0;

  constructor({ memoryBudget = DEFAULT_BUDGET }: WorkspaceOptions = {}) {
    this.#budget = checkNumber('memoryBudget', memoryBudget, 0);
  }

  /** The bytes that it holds now. */
  get bytes(): number {
    return sum(Object.values(this.#bytes));
  }

  /** @internal Text that stands for a path or an object in cache keys. */
  keyOf(thing: string | object): string {
    if (typeof thing === 'string') return `path ${thing}`;
    const key = this.#objectKeys.get(thing) ?? `object ${this.#objectCount++}`;
    this.#objectKeys.set(thing, key);
    return key;
  }

  /**
   * @internal The value under `key`, made at most once while there is room to keep it.
   * Nothing is evicted: every pass reads the images in the same order, so evicting the oldest
   * entry would always drop the one needed next.
   */
  async get<T>(key: unknown[], kind: CacheKind, make: () => Promise<T>): Promise<T> {
    const name = JSON.stringify(key);
    const known = this.#values.get(name) as Promise<T> | undefined;
    if (known) return known;
    const pending = make();
    this.#values.set(name, pending);
    let kept = false;
    try {
      const value = await pending;
      kept = this.#admit(kind, bytesOf(value));
      return value;
    } finally {
      if (!kept) this.#values.delete(name);
    }
  }

  #admit(kind: CacheKind, bytes: number): boolean {
    const ceiling = this.#budget * (kind === 'costly' ? 1 : 1 - RESERVE);
    const room = Math.min(this.#budget * SHARES[kind] - this.#bytes[kind], ceiling - this.bytes);
    if (bytes >= room) return false;
    this.#bytes[kind] += bytes;
    return true;
  }
}

function bytesOf(value: unknown): number {
  if (ArrayBuffer.isView(value)) return value.byteLength;
  if (typeof value !== 'object' || value === null) return 8;
  return sum(Object.values(value).map(bytesOf));
}
