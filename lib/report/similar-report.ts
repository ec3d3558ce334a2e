import type { SimilarImage } from '../classify/model';
import { throwIfAborted } from '../core/errors';
import { counted } from '../evaluate/wording';
import { imageName, type ImageSource } from '../images/types';
import { type Html, html } from './html';
import { note, page, section, writePage } from './page';
import { describeSources, type ReportOptions } from './results';
import { tile } from './tiles';

/** Later images are only counted, so that the page stays small enough to open. */
const TILES_SHOWN = 2000;

/** The HTML report of `model.similar`: `add` each image with what was found, then `write`. */
export class SimilarReport {
  readonly #options: ReportOptions;
  readonly #rows: Html[] = [];
  #tiles = 0;
  #images = 0;

  constructor(options: ReportOptions = {}) {
    this.#options = options;
  }

  /** Takes one image and the training images that are most like it. */
  async add(image: ImageSource, similar: readonly SimilarImage[]): Promise<void> {
    throwIfAborted(this.#options.signal);
    this.#images++;
    if (this.#tiles >= TILES_SHOWN) return;
    this.#tiles += 1 + similar.length;
    const tiles: Html[] = [];
    for (const near of similar.slice(0, TILES_SHOWN)) {
      const distance = near.distance.toLocaleString('en', { maximumSignificantDigits: 3 });
      tiles.push(await tile(near.image, html`<strong>${near.label}</strong> ${distance}`));
    }
    this.#rows.push(
      html`<h3>${imageName(image)}</h3>
        <div class="match">
          ${await tile(image, html`<strong>This image</strong>`)}
          <div class="tiles">${tiles}</div>
        </div>`,
    );
  }

  /** Writes the page. */
  async write(path: string): Promise<void> {
    const body = section(
      'The most alike training images',
      note(
        'The nearest is first, with its class and its distance. A grey square is a file that is no longer where it was trained from.',
        this.#images > this.#rows.length && ` The first ${this.#rows.length} images are shown.`,
      ),
      this.#rows,
    );
    const title = `Similar images${describeSources('in', this.#options)}`;
    await writePage(path, page(title, counted(this.#images, 'image'), body));
  }
}
