// Checks metadata as it writes it.
import { types } from 'node:util';
import { NbnnError } from '../core/errors';
import { invalid } from '../core/validate';
import { TAG, type ValueWriter } from './values';

/** These hold for the metadata of one vector, and for one `where`. */
export const MAX_VALUE_BYTES = 16 * 2 ** 20;
export const MAX_NESTING = 32;

const VALUES = 'a string, a finite number, a boolean, null, a Date, an array or a plain object';

/** Also true of one from another realm, as under Jest. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return (
    prototype === Object.prototype ||
    prototype === null ||
    Object.getPrototypeOf(prototype) === null
  );
}

/** Writes the values of one whole, such as a row's metadata, and names the key of a bad one. */
export class CheckedWriter {
  /** The keys down to the value that is being written. */
  readonly path: (string | number)[] = [];
  readonly #start: number;

  constructor(
    readonly writer: ValueWriter,
    private readonly name: () => string,
    /** In a `where`, an operator in a plain object is a mistake, and so is `undefined`. */
    private readonly isOperand: boolean = false,
  ) {
    this.#start = writer.length;
  }

  place(): string {
    return this.path.length === 0
      ? this.name()
      : `the key "${this.path.join('.').slice(0, 200)}" of ${this.name()}`;
  }

  /** Runs `write` one key further down. */
  within(key: string | number, write: () => void): void {
    this.#enter(key);
    write();
    this.path.pop();
  }

  value(value: unknown): void {
    const { writer } = this;
    if (typeof value === 'string') {
      this.#checkSize(value.length);
      writer.string(value);
    } else if (typeof value === 'number' && Number.isFinite(value)) {
      writer.number(value);
    } else if (typeof value === 'boolean') {
      writer.boolean(value);
    } else if (value === null) {
      writer.tag(TAG.null);
    } else if (Array.isArray(value)) {
      this.#array(value);
    } else if (isPlainObject(value)) {
      this.#object(value);
    } else if (types.isDate(value) && !Number.isNaN(value.getTime())) {
      writer.number(value.getTime(), TAG.date);
    } else {
      throw invalid(this.place(), VALUES, value);
    }
    this.#checkSize(0);
  }

  #array(values: unknown[]): void {
    const start = this.writer.begin(TAG.array);
    for (let i = 0; i < values.length; i++) {
      this.#enter(i);
      this.value(values[i]);
      this.path.pop();
    }
    this.writer.end(start);
  }

  #object(object: Record<string, unknown>): void {
    const start = this.writer.begin(TAG.object);
    for (const key of Object.keys(object)) {
      const value = object[key];
      if (value === undefined && !this.isOperand) continue;
      if (this.isOperand && key.startsWith('$')) {
        throw new NbnnError(
          'INVALID_ARGUMENT',
          `${key} stands inside a plain object, at ${this.place()}. To test a key within an object, join the keys with a dot`,
        );
      }
      this.#enter(key);
      this.value(key);
      this.value(value);
      this.path.pop();
    }
    this.writer.end(start);
  }

  #enter(key: string | number): void {
    if (this.path.push(key) <= MAX_NESTING) return;
    throw new NbnnError(
      'LIMIT_EXCEEDED',
      `Values nest at most ${MAX_NESTING} deep, but ${this.place()} is deeper`,
    );
  }

  #checkSize(more: number): void {
    if (this.writer.length + more - this.#start <= MAX_VALUE_BYTES) return;
    throw new NbnnError('LIMIT_EXCEEDED', `The limit of 16 MiB is passed at ${this.place()}`);
  }
}

export function writeMetadata(writer: ValueWriter, metadata: unknown, name: () => string): void {
  if (metadata === undefined) return writer.tag(TAG.missing);
  if (!isPlainObject(metadata)) throw invalid(name(), 'a plain object', metadata);
  new CheckedWriter(writer, name).value(metadata);
}
