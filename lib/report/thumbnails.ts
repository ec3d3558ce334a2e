import { NbnnError } from '../core/errors';
import { decodeImage, type DecodeOptions } from '../images/decode';
import { loadSharp } from '../images/sharp';
import { imageName, type ImageSource, type Pixels } from '../images/types';
import { type Content, type Html, html } from './html';

const THUMBNAIL: DecodeOptions = { colour: 'rgb', maxSize: 96, square: true };

/** A whole image at the size at which reports show it. */
export function decodeView(image: ImageSource): Promise<Pixels> {
  return decodeImage(image, { colour: 'rgb', maxSize: 160, enlarge: true });
}

/** RGB pixels as an image inside the page. */
export async function inlineImage(pixels: Pixels, title: string): Promise<Html> {
  const sharp = await loadSharp();
  const webp = await sharp(pixels.data, { raw: pixels })
    .webp({ quality: 65, effort: 1 })
    .toBuffer();
  const source = `data:image/webp;base64,${webp.toString('base64')}`;
  return html`<img alt="${title}" title="${title}" src="${source}" />`;
}

/** What `draw` gives, or a grey square if its image has gone since it was classified. */
export function orPlaceholder(drawing: Promise<Html>): Promise<Html> {
  return drawing.catch((error: unknown) => {
    if (!(error instanceof NbnnError) || error.code === 'ABORTED') throw error;
    return html`<span class="missing" title="${error.message}"></span>`;
  });
}

/** An image with a line of text below it. */
export function captioned(image: Html, caption?: Content): Html {
  return html`<figure>${image}${caption && html`<figcaption>${caption}</figcaption>`}</figure>`;
}

/** Square thumbnails, each made once however many methods show it. */
export class Thumbnails {
  readonly #made = new Map<ImageSource, Promise<Html>>();

  of(image: ImageSource): Promise<Html> {
    const draw = async (): Promise<Html> =>
      inlineImage(await decodeImage(image, THUMBNAIL), imageName(image));
    const thumbnail = this.#made.get(image) ?? orPlaceholder(draw());
    this.#made.set(image, thumbnail);
    return thumbnail;
  }
}
