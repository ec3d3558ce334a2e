import type { Model } from '../classify/model';
import { imageName, type ImageSource, type Pixels } from '../images/types';
import { HEAT_GRADIENT, largest, paintHeat, voteDensity } from './heat-map';
import { type Html, html } from './html';
import { captioned, decodeView, inlineImage, orPlaceholder } from './thumbnails';

const RAMP = html`<span class="ramp" style="background:${HEAT_GRADIENT}"></span>`;

/** What a report needs of a model to show its votes. */
export type Explainer = Pick<Model, 'explain' | 'labels'>;

function titleOf(model: Explainer, label: string): string {
  return model.labels.length === 1 ? 'Unusual parts' : `Votes for ${label}`;
}

/** The key to the colours of a map of one class. */
export const UNUSUAL_LEGEND = html`usual${RAMP}unusual`;

/** The key to the colours of a vote map. */
export const VOTE_LEGEND = html`few votes${RAMP}many`;

/** One map for each label, all on one colour scale so that they compare. */
async function paintVotes(
  model: Explainer,
  image: ImageSource,
  view: Pixels,
  labels: readonly string[],
): Promise<Html[]> {
  const heats: Float32Array[] = [];
  for (const label of labels) {
    heats.push(voteDensity(await model.explain(image, label), view.width, view.height));
  }
  const peak = Math.max(...heats.map(largest));
  return Promise.all(
    heats.map((heat, at) =>
      inlineImage(
        paintHeat(view, heat, peak),
        `${titleOf(model, labels[at])} in ${imageName(image)}`,
      ),
    ),
  );
}

/** Which parts of an image voted for a class. */
export function voteMap(model: Explainer, image: ImageSource, label: string): Promise<Html> {
  return orPlaceholder(
    decodeView(image).then(async (view) => (await paintVotes(model, image, view, [label]))[0]),
  );
}

/** An image and beside it, given a model, its votes for each of `labels`. */
export function imageWithVotes(
  model: Explainer | undefined,
  image: ImageSource,
  labels: readonly string[],
): Promise<Html> {
  const draw = async (): Promise<Html> => {
    const view = await decodeView(image);
    const maps = model ? await paintVotes(model, image, view, labels) : [];
    return html`<div class="views">
      ${captioned(await inlineImage(view, imageName(image)))}
      ${maps.map((map, at) => captioned(map, titleOf(model as Explainer, labels[at])))}
    </div>`;
  };
  return orPlaceholder(draw());
}
