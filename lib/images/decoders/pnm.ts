import { expose, windowOf } from '../exposure';
import { checkPixelCount, IMAGE_LIMITS } from '../limits';
import type { Pixels } from '../types';

const ZERO = 0x30;
const HASH = 0x23;
const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;

/** Unpacks a Netpbm file: PBM, PGM or PPM, as text (P1 to P3) or binary (P4 to P6). */
export function decodePnm(file: Buffer): Pixels {
  const kind = file.readUInt8(1) - ZERO;
  const isBilevel = kind % 3 === 1;
  const channels = kind % 3 === 0 ? 3 : 1;
  const reader = new PnmReader(file);
  const width = reader.number('width');
  const height = reader.number('height');
  const white = isBilevel ? 1 : reader.number('maximum value');
  if (width < 1 || height < 1) throw new Error(`its size is ${width}x${height} pixels`);
  if (white < 1 || white > 0xffff) throw new Error(`its maximum value is ${white}, not 1 to 65535`);
  checkPixelCount(width, height, IMAGE_LIMITS.unpackedPixels);

  const count = width * height * channels;
  const rowBytes = Math.ceil(width / 8);
  const sampleBytes = kind > 3 && white > 255 ? 2 : 1;
  const raster = reader.raster(kind === 4 ? rowBytes * height : count * sampleBytes);
  if (kind > 4 && white === 255) return { data: raster, width, height, channels };

  const readSample = (i: number): number => {
    if (kind === 1) return reader.number('pixel', 1);
    if (kind < 4) return reader.number('pixel');
    if (kind > 4) return raster.readUIntBE(i * sampleBytes, sampleBytes);
    const x = i % width;
    return (raster.readUInt8(Math.floor(i / width) * rowBytes + (x >> 3)) >> (7 - (x & 7))) & 1;
  };
  const samples = new Uint16Array(count);
  for (let i = 0; i < count; i++) {
    const sample = readSample(i);
    if (sample > white) throw new Error(`a pixel of ${sample} is above its maximum of ${white}`);
    // In a bilevel file, 1 is black.
    samples[i] = isBilevel ? 1 - sample : sample;
  }
  const data = Buffer.alloc(count);
  expose(samples, white > 255 ? windowOf([samples], white) : { black: 0, white }, data);
  return { data, width, height, channels };
}

/** Reads the decimal numbers of a Netpbm file, which white space and comments separate. */
class PnmReader {
  private position = 2;

  constructor(private readonly file: Buffer) {}

  number(name: string, maxDigits = Infinity): number {
    this.skipSeparators();
    const start = this.position;
    let value = 0;
    while (this.position - start < maxDigits && this.peek() >= ZERO && this.peek() <= ZERO + 9) {
      value = value * 10 + this.peek() - ZERO;
      this.position++;
    }
    if (this.position === start) throw new Error(`its ${name} is missing at byte ${start}`);
    return value;
  }

  /** The `length` bytes after the header, which ends with one byte of white space. */
  raster(length: number): Buffer {
    if (this.peek() === HASH) this.skipComment();
    // A Windows program that writes the header as text ends it with two bytes.
    const endsInCrLf =
      this.peek() === CARRIAGE_RETURN &&
      this.file[this.position + 1] === LINE_FEED &&
      this.file.length >= this.position + 2 + length;
    const rest = this.file.subarray(this.position + (endsInCrLf ? 2 : 1));
    if (rest.length < length) {
      throw new Error(
        `it is cut short: its pixels need ${length} bytes, and it has ${rest.length}`,
      );
    }
    return rest.subarray(0, length);
  }

  private peek(): number {
    return this.file[this.position] ?? -1;
  }

  private skipSeparators(): void {
    for (let byte = this.peek(); ; byte = this.peek()) {
      if (byte === HASH) this.skipComment();
      else if (byte === 0x20 || (byte >= 0x09 && byte <= CARRIAGE_RETURN)) this.position++;
      else return;
    }
  }

  private skipComment(): void {
    while (![LINE_FEED, CARRIAGE_RETURN, -1].includes(this.peek())) this.position++;
  }
}
