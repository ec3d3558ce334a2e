import { createReadStream } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { fileError, messageOf, NbnnError } from '../core/errors';
import type { PredictionFormat } from './prediction-formats';

/** A record is shorter than this, even with the scores of every class. */
const LONGEST_RECORD = 2 ** 22;

/** The output file of `nbnn predict`, which a later run can go on with. */
export class PredictionFile {
  /** How often each image stands in the file, less the times that `has` has counted. */
  readonly #done = new Map<string, number>();
  /** The number of records that were there already. */
  resumed = 0;

  private constructor(
    readonly path: string,
    readonly file: FileHandle,
    readonly format: PredictionFormat,
  ) {}

  /** Starts the file anew or, with `resume`, keeps its whole records. */
  static async open(
    path: string,
    format: PredictionFormat,
    resume: boolean,
  ): Promise<PredictionFile> {
    const file = await open(path, resume ? 'a+' : 'w').catch((cause: unknown) => {
      throw fileError('write', path, cause);
    });
    const output = new PredictionFile(path, file, format);
    const kept = resume ? await output.#readBack() : 0;
    if (kept === 0 && format.header !== undefined) await output.write(format.header);
    return output;
  }

  /** Whether an earlier run wrote this image. One that is listed twice is written twice. */
  has(image: string): boolean {
    if (this.#done.size === 0) return false;
    const key = this.format.keyOf(image);
    const times = this.#done.get(key) ?? 0;
    if (times > 1) this.#done.set(key, times - 1);
    else this.#done.delete(key);
    return times > 0;
  }

  async write(record: string): Promise<void> {
    await this.file.appendFile(`${record}\n`).catch((cause: unknown) => {
      throw fileError('write', this.path, cause);
    });
  }

  /** Notes the images that are done, cuts off an unfinished line, and returns the bytes left. */
  async #readBack(): Promise<number> {
    const { size } = await this.file.stat();
    const tail = Buffer.alloc(Math.min(size, LONGEST_RECORD));
    await this.file.read(tail, 0, tail.length, size - tail.length);
    const whole = size - tail.length + tail.lastIndexOf('\n') + 1;
    try {
      const text = whole > 0 && createReadStream(this.path, { end: whole - 1 });
      for await (const key of text ? this.format.imagesIn(text) : []) {
        this.#done.set(key, (this.#done.get(key) ?? 0) + 1);
        this.resumed++;
      }
    } catch (cause) {
      await this.file.close();
      throw new NbnnError(
        'WRONG_FORMAT',
        `Cannot resume ${this.path}: it is not ${this.format.name} from nbnn predict with these flags (${messageOf(cause)})`,
        { cause },
      );
    }
    await this.file.truncate(whole);
    return whole;
  }
}
