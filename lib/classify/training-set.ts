import { createHash } from 'node:crypto';
import { type ErrorCode, NbnnError } from '../core/errors';
import { invalid } from '../core/validate';
import type { DecodeOptions } from '../images/decode';
import { type Example, imageName, type ImageSource } from '../images/types';
import { noDescriptors, type Picture, readPicture } from './picture';
import type { Run } from './run';
import { thumbnailOf } from './thumbnail';
import type { TrainingImage } from './training-images';

/** The most classes that a model can have. */
export const MAX_CLASSES = 10_000;

/** A list, a generator or a stream. */
export type AnyIterable<T> = Iterable<T> | AsyncIterable<T>;

/** An image that could not be used. */
export interface Skipped {
  /** Its path, or a short description when it has none. */
  image: string;
  /** Its place among the examples, from 0. */
  index: number;
  label: string;
  code: ErrorCode;
  reason: string;
}

/** A training image that could be read. */
export interface Entry extends TrainingImage {
  /** Its place among the examples. */
  index: number;
  picture(): Promise<Picture | NbnnError>;
}

/** Refuses what is not a list of things, such as one path, which would iterate as letters. */
export function checkIterable<T>(name: string, items: AnyIterable<T>): AnyIterable<T> {
  const iterable =
    typeof items === 'object' &&
    items !== null &&
    !ArrayBuffer.isView(items) &&
    (Symbol.iterator in items || Symbol.asyncIterator in items);
  if (!iterable) throw invalid(name, 'an array or another iterable', items);
  return items;
}

/** The length of an array; other iterables do not tell. */
export function lengthOf(items: AnyIterable<unknown>): number | undefined {
  return Array.isArray(items) ? items.length : undefined;
}

/** A label in composed form, so that both spellings of `é` are one class. */
export function checkLabel(name: string, label: unknown): string {
  if (typeof label !== 'string' || label === '') throw invalid(name, 'a non-empty string', label);
  return label.normalize();
}

/** Checks the shape of an example. Its image is checked when it is read. */
export function checkExample(example: Example, index: number): Example {
  if (typeof example !== 'object' || example?.image === undefined) {
    throw invalid(`example ${index}`, 'an object { image, label }', example);
  }
  return {
    image: example.image,
    label: checkLabel(`the label of example ${index}`, example.label),
  };
}

function checkClassCount(count: number): void {
  if (count <= MAX_CLASSES) return;
  throw new NbnnError(
    'LIMIT_EXCEEDED',
    `The examples have at least ${count} classes; the limit is ${MAX_CLASSES}`,
  );
}

/** The record of an image that could not be used. */
export function skip(image: string, index: number, label: string, error: NbnnError): Skipped {
  return { image, index, label, code: error.code, reason: error.message };
}

/**
 * Reads every example once. Of a file only the path is kept, and of a streamed Buffer only its
 * reduced picture, so that the caller's stream is never held in memory.
 */
export async function readExamples(
  examples: AnyIterable<Example>,
  decoding: DecodeOptions,
  run: Run,
): Promise<{ entries: Entry[]; skipped: Skipped[] }> {
  const total = lengthOf(checkIterable('examples', examples));
  const labels = new Set<string>();
  const admit = (example: Example, index: number): Example => {
    const checked = checkExample(example, index);
    checkClassCount(labels.add(checked.label).size);
    return checked;
  };
  // An array is refused before any image is read; a stream, as soon as it shows its fault.
  if (Array.isArray(examples)) examples.forEach(admit);
  const entries: Entry[] = [];
  const skipped: Skipped[] = [];
  const readAgain =
    (image: ImageSource): Entry['picture'] =>
    () =>
      readPicture(image, decoding, run.cache);
  const keep =
    (picture: Picture): Entry['picture'] =>
    async () =>
      picture;
  const read = async (example: Example, index: number): Promise<Entry | Skipped> => {
    const { image, label } = admit(example, index);
    const heldElsewhere = typeof image === 'string' || total !== undefined;
    const found = await readPicture(image, decoding, heldElsewhere ? run.cache : undefined);
    if (found instanceof NbnnError) return skip(imageName(image), index, label, found);
    const picture = heldElsewhere ? readAgain(image) : keep(found);
    const { fingerprint } = found;
    const name = typeof image === 'string' ? image : `image:${fingerprint}`;
    return { index, name, label, fingerprint, thumbnail: thumbnailOf(found), picture };
  };
  run.progress('reading images', 0, total);
  for await (const result of run.map(examples, read)) {
    if ('picture' in result) entries.push(result);
    else skipped.push(result);
    run.progress('reading images', result.index + 1, total);
  }
  return { entries, skipped };
}

/** Labelled images that a method may pass over as often as it needs. */
export class TrainingSet {
  /** The label of each class: the known ones, then the others as they first appear. */
  readonly labels: readonly string[];
  /** The class of each image. */
  readonly classes: readonly number[];
  /** Equal for the same pictures and classes in the same order: for keys of `run.cache.get`. */
  readonly key: string;
  readonly #entries: readonly Entry[];
  readonly #run: Run;
  readonly #lost = new Map<Entry, NbnnError>();

  constructor(entries: readonly Entry[], run: Run, knownLabels: readonly string[] = []) {
    this.labels = [...new Set([...knownLabels, ...entries.map(({ label }) => label)])];
    checkClassCount(this.labels.length);
    const numbers = new Map(this.labels.map((label, number) => [label, number]));
    this.classes = entries.map(({ label }) => numbers.get(label) ?? 0);
    const hash = createHash('sha1');
    entries.forEach(({ fingerprint }, i) => hash.update(`${fingerprint}${this.classes[i]} `));
    this.key = hash.digest('hex');
    this.#entries = entries;
    this.#run = run;
  }

  /** The number of images. */
  get size(): number {
    return this.#entries.length;
  }

  /** The images that no pass has had to skip. */
  get used(): Entry[] {
    return this.#entries.filter((entry) => !this.#lost.has(entry));
  }

  /** The images that a pass had to skip. */
  get skipped(): Skipped[] {
    return [...this.#lost].map(([{ name, index, label }, error]) =>
      skip(name, index, label, error),
    );
  }

  /**
   * Runs `work` on the images numbered in `subset` (default: all), on all threads, and yields the
   * results in that order. Where `work` finds no descriptors it returns `undefined`: that image is
   * recorded as skipped and not yielded.
   */
  async *map<Value>(
    phase: string,
    work: (picture: Picture, index: number) => Promise<Value | undefined>,
    subset: readonly number[] = [...this.#entries.keys()],
  ): AsyncGenerator<{ index: number; value: Value }> {
    const visit = async (index: number): Promise<Value | NbnnError> => {
      const entry = this.#entries[index];
      const picture = this.#lost.get(entry) ?? (await entry.picture());
      if (picture instanceof NbnnError) return picture;
      return (await work(picture, index)) ?? noDescriptors(entry.name);
    };
    let done = 0;
    this.#run.progress(phase, done, subset.length);
    for await (const value of this.#run.map(subset, visit)) {
      const index = subset[done++];
      if (value instanceof NbnnError) this.#lost.set(this.#entries[index], value);
      else yield { index, value };
      this.#run.progress(phase, done, subset.length);
    }
  }
}
