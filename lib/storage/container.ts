import { NbnnError } from '../core/errors';
import { native, type Region } from '../native';
import { damaged } from './format';

interface ArrayType<T> {
  new (length: number): T;
  readonly BYTES_PER_ELEMENT: number;
}

/** An opened file. Its checksums are right, but `meta` and the sections may hold anything. */
export class Container {
  readonly #sections = new Map<string, Region>();

  constructor(
    /** The path, for messages. */
    readonly source: string,
    readonly meta: unknown,
  ) {}

  /** Takes ownership of `region`. */
  attach(name: string, region: Region): void {
    this.#sections.set(name, region);
  }

  names(): string[] {
    return [...this.#sections.keys()];
  }

  has(name: string): boolean {
    return this.#sections.has(name);
  }

  /** A section in place, valid until `dispose`. Native objects made from it keep it alive. */
  region(name: string): Region {
    const region = this.#sections.get(name);
    if (region === undefined) throw this.damaged(`it has no section "${name}"`);
    return region;
  }

  /** A copy of a section, which must have `length` values if that is given. */
  array<T extends ArrayBufferView>(name: string, type: ArrayType<T>, length?: number): T {
    const region = this.region(name);
    const found = native().regionLength(region) / type.BYTES_PER_ELEMENT;
    if (!Number.isInteger(found) || found !== (length ?? found)) {
      throw this.damaged(`section "${name}" has the wrong length`);
    }
    const values = new type(found);
    native().readRegion(region, 0, values);
    return values;
  }

  damaged(reason: string, cause?: unknown): NbnnError {
    return damaged(this.source, reason, cause);
  }

  /** Runs the checks of `read` on stored values: what they refuse is damage, not a wrong call. */
  interpret<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      const isRefusal =
        error instanceof NbnnError &&
        (error.code.startsWith('INVALID_') || error.code === 'DAMAGED_FILE') &&
        !error.message.startsWith(this.source);
      throw isRefusal ? this.damaged(error.message, error) : error;
    }
  }

  dispose(): void {
    for (const region of this.#sections.values()) native().release(region);
    this.#sections.clear();
  }
}
