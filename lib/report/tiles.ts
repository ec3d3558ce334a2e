import { basename } from 'node:path';
import { imageName, type ImageSource } from '../images/types';
import { type Content, type Html, html } from './html';
import { decodeView, inlineImage, orPlaceholder } from './thumbnails';

/** A whole image with a caption and its file's name, large enough to judge it by. */
export async function tile(image: ImageSource, caption: Content): Promise<Html> {
  const name = imageName(image);
  const picture = await orPlaceholder(decodeView(image).then((view) => inlineImage(view, name)));
  return html`<figure class="tile">
    ${picture}
    <figcaption>${caption}<span class="note" title="${name}">${basename(name)}</span></figcaption>
  </figure>`;
}
