// Ids, metadata and filters as bytes: a tag, perhaps a length, and a body. native/query/value.h
// reads the same.
import { NbnnError } from '../core/errors';
import type { MetadataValue } from './types';

export const TAG = {
  missing: 0,
  null: 1,
  number: 2,
  string: 3,
  object: 4,
  array: 5,
  boolean: 6,
  date: 7,
} as const;

const LONG_LENGTH = 0xff;
/** UTF-8 never has this byte. It starts a string with a lone surrogate, which is kept as UTF-16. */
const UTF16_MARK = 0xff;
const LONE_SURROGATE = /\p{Surrogate}/u;
/** Up to here, a loop is quicker than a call into Node. */
const LONGEST_LOOPED = 48;
/** V8 copies so short a part of a string. A longer one would keep the whole alive. */
const LONGEST_CUT_OUT = 12;
const DEEPEST = 100;

export class ValueWriter {
  bytes: Buffer = Buffer.allocUnsafeSlow(256);
  length = 0;
  #view = new DataView(this.bytes.buffer);

  tag(tag: number): void {
    this.#reserve(1);
    this.bytes[this.length++] = tag;
  }

  number(value: number, tag: number = TAG.number): void {
    this.#reserve(9);
    this.bytes[this.length] = tag;
    this.#view.setFloat64(this.length + 1, value, true);
    this.length += 9;
  }

  boolean(value: boolean): void {
    this.tag(TAG.boolean);
    this.tag(Number(value));
  }

  string(text: string): void {
    if (text.length <= LONGEST_LOOPED && this.#shortAscii(text)) return;
    const isWellFormed = !LONE_SURROGATE.test(text);
    const length = isWellFormed ? Buffer.byteLength(text) : 1 + 2 * text.length;
    this.#reserve(6 + length);
    this.tag(TAG.string);
    this.tag(Math.min(length, LONG_LENGTH));
    if (length >= LONG_LENGTH) this.length = this.bytes.writeUInt32LE(length, this.length);
    if (!isWellFormed) this.tag(UTF16_MARK);
    this.length += this.bytes.write(text, this.length, isWellFormed ? 'utf8' : 'utf16le');
  }

  /** Starts an object or an array. `end` takes the result. */
  begin(tag: number): number {
    this.#reserve(6);
    this.bytes[this.length] = tag;
    this.bytes[this.length + 1] = LONG_LENGTH;
    return (this.length += 6);
  }

  end(start: number): void {
    this.#view.setUint32(start - 4, this.length - start, true);
  }

  /** Valid until the next write. */
  written(): Uint8Array {
    return new Uint8Array(this.bytes.buffer, 0, this.length);
  }

  #shortAscii(text: string): boolean {
    this.#reserve(2 + text.length);
    const { bytes, length } = this;
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      if (code > 0x7f) return false;
      bytes[length + 2 + i] = code;
    }
    bytes[length] = TAG.string;
    bytes[length + 1] = text.length;
    this.length += 2 + text.length;
    return true;
  }

  #reserve(more: number): void {
    if (this.length + more <= this.bytes.length) return;
    const longer = Buffer.allocUnsafeSlow(2 * (this.length + more));
    this.bytes.copy(longer, 0, 0, this.length);
    this.bytes = longer;
    this.#view = new DataView(longer.buffer);
  }
}

const spareWriters: ValueWriter[] = [];
const LARGEST_SPARE = 2 ** 16;

/** An empty writer. A new one costs as much as a small write, so `giveBack` keeps them. */
export function borrowWriter(): ValueWriter {
  return spareWriters.pop() ?? new ValueWriter();
}

export function giveBack(writer: ValueWriter): void {
  writer.length = 0;
  if (writer.bytes.length <= LARGEST_SPARE && spareWriters.length < 8) spareWriters.push(writer);
}

function damagedValue(): NbnnError {
  return new NbnnError('DAMAGED_FILE', 'The stored index is damaged: invalid id or metadata');
}

export class ValueReader {
  offset = 0;
  readonly #bytes: Buffer;
  readonly #view: DataView;
  /** The bytes from `#textStart` on as Latin-1, from which short strings are cut. */
  #text = '';
  #textStart = 0;

  constructor({ buffer, byteOffset, length }: Uint8Array) {
    this.#bytes = Buffer.from(buffer, byteOffset, length);
    this.#view = new DataView(buffer, byteOffset, length);
  }

  /** For bytes that have been overwritten. */
  restart(): this {
    this.offset = 0;
    this.#text = '';
    return this;
  }

  double(): number {
    return this.#view.getFloat64(this.#take(8), true);
  }

  value(depth: number = 0): MetadataValue | undefined {
    const tag = this.#bytes[this.#take(1)];
    if (tag === TAG.number) return this.double();
    if (tag === TAG.date) return new Date(this.double());
    if (tag === TAG.boolean) return this.#bytes[this.#take(1)] !== 0;
    if (tag <= TAG.null) return tag === TAG.null ? null : undefined;
    const short = this.#bytes[this.#take(1)];
    const length = short === LONG_LENGTH ? this.#view.getUint32(this.#take(4), true) : short;
    if (tag === TAG.string) return this.#string(this.#take(length), length);
    if (tag > TAG.date || depth > DEEPEST) throw damagedValue();

    const end = this.offset + length;
    if (tag === TAG.array) {
      const members: MetadataValue[] = [];
      while (this.offset < end) members.push(this.value(depth + 1)!);
      return members;
    }
    const object: Record<string, MetadataValue | undefined> = {};
    while (this.offset < end) {
      const key = this.value(depth + 1);
      const value = this.value(depth + 1);
      if (typeof key !== 'string') throw damagedValue();
      if (key !== '__proto__') object[key] = value;
      else
        Object.defineProperty(object, key, {
          value,
          enumerable: true,
          writable: true,
          configurable: true,
        });
    }
    return object;
  }

  #take(count: number): number {
    if (this.offset + count > this.#bytes.length) throw damagedValue();
    return (this.offset += count) - count;
  }

  #string(start: number, length: number): string {
    const bytes = this.#bytes;
    const end = start + length;
    let bits = length > LONGEST_CUT_OUT ? 0x80 : 0;
    for (let i = start; i < end && bits < 0x80; i++) bits |= bytes[i];
    if (bits >= 0x80) {
      return bytes[start] === UTF16_MARK
        ? bytes.toString('utf16le', start + 1, end)
        : bytes.toString('utf8', start, end);
    }
    if (start < this.#textStart || end > this.#textStart + this.#text.length) {
      this.#textStart = start;
      this.#text = bytes.toString('latin1', start, start + 512);
    }
    return this.#text.substring(start - this.#textStart, end - this.#textStart);
  }
}

/** Where the addon puts small results. They are read at once, with none of the caller's code between. */
export const SHARED_BYTES = new Uint8Array(2 ** 16);
const sharedReader = new ValueReader(SHARED_BYTES);

export function readerOf(bytes: Uint8Array): ValueReader {
  return bytes === SHARED_BYTES ? sharedReader.restart() : new ValueReader(bytes);
}
