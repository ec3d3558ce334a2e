import { NbnnError } from '../../core/errors';
import { sum } from '../statistics';
import type { Learned, StoredModel } from '../types';

/** The class of rows that have been removed. */
const NOBODY = 0xffff;

/** The rows of one image. */
export interface Span {
  count: number;
  classNumber: number;
}

/**
 * Which image and class each row of an index belongs to. Rows keep their numbers, so the span of a
 * removed image stays, with no class.
 */
export class Owners {
  /** The span of each image. */
  readonly images: readonly number[];
  /** Where each span's rows end, and the next one's start. */
  readonly #ends: Float64Array;
  readonly #rowsPerPage: number;
  /** The span in which each page of rows starts, so that a look-up takes a step or two. */
  readonly #pages: Uint32Array;

  constructor(readonly spans: readonly Span[] = []) {
    this.images = [...spans.keys()].filter((span) => spans[span].classNumber !== NOBODY);
    let end = 0;
    this.#ends = Float64Array.from(spans, ({ count }) => (end += count));
    this.#pages = new Uint32Array(4 * spans.length);
    this.#rowsPerPage = Math.ceil(end / this.#pages.length);
    for (let page = 0, span = 0; page < this.#pages.length; page++) {
      while (this.#ends[span] <= page * this.#rowsPerPage) span++;
      this.#pages[page] = span;
    }
  }

  static load(stored: StoredModel, prefix: string = ''): Owners {
    const counts = stored.array(`${prefix}row-counts`, Uint32Array);
    const classes = stored.array(`${prefix}row-classes`, Uint32Array, counts.length);
    if (classes.some((number) => number >= stored.classCount && number !== NOBODY)) {
      throw stored.damaged('a descriptor has no class');
    }
    return new Owners(Array.from(counts, (count, i) => ({ count, classNumber: classes[i] })));
  }

  save(prefix: string = ''): Learned['arrays'] {
    return {
      [`${prefix}row-counts`]: Uint32Array.from(this.spans, ({ count }) => count),
      [`${prefix}row-classes`]: Uint32Array.from(this.spans, ({ classNumber }) => classNumber),
    };
  }

  /** The rows of all images. */
  get rowCount(): number {
    return sum(this.images.map((span) => this.spans[span].count));
  }

  /** The number of the span that holds a row. */
  spanOf(row: number): number {
    let span = this.#pages[Math.floor(row / this.#rowsPerPage)];
    while (this.#ends[span] <= row) span++;
    return span;
  }

  classOf(row: number): number {
    const classNumber = this.spans[this.spanOf(row)]?.classNumber ?? NOBODY;
    if (classNumber === NOBODY) {
      throw new NbnnError('DAMAGED_FILE', `The model is damaged: descriptor ${row} has no class`);
    }
    return classNumber;
  }

  /** How many rows each class has. */
  classSizes(classCount: number): number[] {
    const sizes = new Array<number>(classCount).fill(0);
    for (const { count, classNumber } of this.spans)
      if (classNumber !== NOBODY) sizes[classNumber] += count;
    return sizes;
  }

  rowsOf(image: number): { first: number; count: number } {
    const span = this.images[image];
    const { count } = this.spans[span];
    return { first: this.#ends[span] - count, count };
  }

  imagesOf(classNumber: number): number[] {
    return [...this.images.keys()].filter(
      (image) => this.spans[this.images[image]].classNumber === classNumber,
    );
  }

  /** The owners once some images are gone. */
  without(images: readonly number[]): Owners {
    const gone = new Set(images.map((image) => this.images[image]));
    return new Owners(
      this.spans.map((span, i) => (gone.has(i) ? { ...span, classNumber: NOBODY } : span)),
    );
  }

  /** The owners once the classes after an empty one have moved down. */
  closingUp(empty: number): Owners {
    return new Owners(
      this.spans.map(({ count, classNumber }) => ({
        count,
        classNumber: classNumber > empty && classNumber !== NOBODY ? classNumber - 1 : classNumber,
      })),
    );
  }
}
