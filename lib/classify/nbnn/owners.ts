import { NbnnError } from '../../core/errors';
import type { Learned, StoredModel } from '../types';

/** The class of rows that have been removed. */
const NOBODY = 0xffff;

/** The rows of one image. */
export interface Span {
  count: number;
  classNumber: number;
}

/** Which image and class each row of an index belongs to. An image's rows follow each other. */
export class Owners {
  /** Where each image's rows end, and the next one's start. */
  readonly #ends: Float64Array;
  readonly #rowsPerPage: number;
  /** The image in which each page of rows starts, so that a look-up takes a step or two. */
  readonly #pages: Uint32Array;

  constructor(readonly spans: readonly Span[] = []) {
    let end = 0;
    this.#ends = Float64Array.from(spans, ({ count }) => (end += count));
    this.#pages = new Uint32Array(4 * spans.length);
    this.#rowsPerPage = Math.ceil(end / this.#pages.length);
    for (let page = 0, image = 0; page < this.#pages.length; page++) {
      while (this.#ends[image] <= page * this.#rowsPerPage) image++;
      this.#pages[page] = image;
    }
  }

  static load(stored: StoredModel): Owners {
    const counts = stored.array('row-counts', Uint32Array);
    const classes = stored.array('row-classes', Uint32Array, counts.length);
    if (classes.some((number) => number >= stored.classCount && number !== NOBODY)) {
      throw stored.damaged('a descriptor has no class');
    }
    return new Owners(Array.from(counts, (count, i) => ({ count, classNumber: classes[i] })));
  }

  save(): Learned['arrays'] {
    return {
      'row-counts': Uint32Array.from(this.spans, ({ count }) => count),
      'row-classes': Uint32Array.from(this.spans, ({ classNumber }) => classNumber),
    };
  }

  /** The number of the image that holds a row. */
  imageOf(row: number): number {
    let image = this.#pages[Math.floor(row / this.#rowsPerPage)];
    while (this.#ends[image] <= row) image++;
    return image;
  }

  classOf(row: number): number {
    const classNumber = this.spans[this.imageOf(row)]?.classNumber ?? NOBODY;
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

  rowsOf(classNumber: number): number[] {
    return this.spans.flatMap((span, image) => {
      const first = this.#ends[image] - span.count;
      return span.classNumber === classNumber
        ? Array.from({ length: span.count }, (_, i) => first + i)
        : [];
    });
  }

  /** The owners once a class is gone, and those after it have moved down. */
  without(removed: number): Owners {
    const renumber = (number: number): number => {
      if (number === removed || number === NOBODY) return NOBODY;
      return number > removed ? number - 1 : number;
    };
    return new Owners(
      this.spans.map(({ count, classNumber }) => ({ count, classNumber: renumber(classNumber) })),
    );
  }
}
