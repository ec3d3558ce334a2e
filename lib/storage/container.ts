import { NbnnError } from '../core/errors';
import { native, type Sections } from '../native';
import { damaged } from './header';

interface ArrayType<T> {
  new (length: number): T;
  readonly BYTES_PER_ELEMENT: number;
}

/** An opened file. Its checksums are right, but `meta` and the sections may hold anything. */
export class Container {
  readonly #names: Set<string>;

  constructor(
    /** The path, for messages. */
    readonly source: string,
    readonly version: number,
    readonly meta: unknown,
    names: string[],
    /** Valid until `dispose`. Native objects that are made from them keep them alive. */
    readonly sections: Sections,
  ) {
    this.#names = new Set(names);
  }

  names(): string[] {
    return [...this.#names];
  }

  has(name: string): boolean {
    return this.#names.has(name);
  }

  /** A copy of a section, which must have `length` values if that is given. */
  array<T extends ArrayBufferView>(name: string, type: ArrayType<T>, length?: number): T {
    if (!this.has(name)) throw this.damaged(`it has no section "${name}"`);
    const found = native().lengthOfSection(this.sections, name) / type.BYTES_PER_ELEMENT;
    if (!Number.isInteger(found) || found !== (length ?? found)) {
      throw this.damaged(`section "${name}" has the wrong length`);
    }
    const values = new type(found);
    native().copyFromSection(this.sections, name, 0, values);
    return values;
  }

  damaged(reason: string, cause?: unknown): NbnnError {
    return damaged(this.source, reason, cause);
  }

  /** What a check of stored values refuses is damage, and not a wrong call. */
  blame(error: unknown): unknown {
    const isRefusal =
      error instanceof NbnnError &&
      (error.code.startsWith('INVALID_') || error.code === 'DAMAGED_FILE') &&
      !error.message.startsWith(this.source);
    return isRefusal ? this.damaged(error.message, error) : error;
  }

  /** Runs the checks of `read` on stored values. */
  interpret<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw this.blame(error);
    }
  }

  /** Unmaps the file or frees its bytes now, as far as nothing was made from them. */
  dispose(): void {
    native().release(this.sections);
  }
}
