import type { Audit, Suspect } from '../classify/audit';
import { collect } from '../core/collect';
import { groupBy } from '../classify/statistics';
import { mapOrdered } from '../core/map-ordered';
import { counted, percent } from '../evaluate/wording';
import { type Content, type Html, html } from './html';
import { bar, note, page, section, writePage } from './page';
import { describeSources, type ReportOptions, warning } from './results';
import { captioned, Thumbnails } from './thumbnails';
import { tile } from './tiles';

const SHOWN = 300;
const COPIES_SHOWN = 8;
const SAMPLES = 2;

function firstOf(total: number): Content {
  return total > SHOWN && ` The first ${SHOWN} of ${total.toLocaleString('en')} are shown.`;
}

/** Writes what `audit` found as one self-contained HTML file. */
export async function writeAuditReport(
  path: string,
  { mislabelled, duplicates, images, skipped }: Audit,
  options: ReportOptions = {},
): Promise<void> {
  const thumbnails = new Thumbnails();
  const suspects = new Set(mislabelled.map(({ image }) => image));
  const trusted = groupBy(
    images.filter(({ image }) => !suspects.has(image)),
    ({ label }) => label,
  );
  const labels = new Map(images.map(({ image, label }) => [image, label]));
  const drawAll = <Item>(items: Item[], draw: (item: Item) => Promise<Html>): Promise<Html[]> =>
    collect(mapOrdered(items.slice(0, SHOWN), draw, { signal: options.signal }));

  const samplesOf = async (label: string): Promise<Html> => {
    const some = (trusted.get(label) ?? []).slice(0, SAMPLES);
    const drawn = await Promise.all(some.map(({ image }) => thumbnails.of(image)));
    return captioned(html`<div class="thumbnails">${drawn}</div>`, `Others of ${label}`);
  };
  const drawSuspect = async ({ image, label, suggested, confidence }: Suspect): Promise<Html> =>
    html`<div class="card">
      <h3><span class="wrong">${label}</span>, or rather ${suggested}?</h3>
      <div class="suspect">
        ${await tile(image, html`${bar(confidence)}${percent(confidence)} sure`)}
        <div>${await samplesOf(label)}${await samplesOf(suggested)}</div>
      </div>
      ${note(image)}
    </div>`;
  const drawCopies = async (copies: string[]): Promise<Html> => {
    const disagree = copies.some((image) => labels.get(image) !== labels.get(copies[0]));
    const tiles = copies
      .slice(0, COPIES_SHOWN)
      .map((image) => tile(image, html`<strong>${labels.get(image)}</strong>`));
    return html`<div class="card">
      <h3>
        ${copies.length}
        copies${disagree && html`, <span class="wrong">with different labels</span>`}
      </h3>
      <div class="tiles">${await Promise.all(tiles)}</div>
      ${copies.slice(0, COPIES_SHOWN).map((image) => note(image))}
    </div>`;
  };

  const body = [
    section(
      'Doubtful labels',
      warning(
        'Images that could not be used',
        skipped.map(({ reason }) => reason),
      ),
      mislabelled.length === 0
        ? note('Every image got its own label from the others.')
        : note(
            'A model that holds neither the image nor a copy of it gives these another label, the surest first. Some will be mistakes of the model.',
            firstOf(mislabelled.length),
          ),
      html`<div class="cards">${await drawAll(mislabelled, drawSuspect)}</div>`,
    ),
    section(
      'Duplicates',
      duplicates.length === 0
        ? note('No picture is there twice.')
        : note(
            'Copies count double in training, and inflate the accuracy of a test.',
            firstOf(duplicates.length),
          ),
      html`<div class="cards">${await drawAll(duplicates, drawCopies)}</div>`,
    ),
  ];
  const subtitle = [
    counted(images.length, 'image'),
    counted(mislabelled.length, 'doubtful label'),
    `${counted(duplicates.length, 'picture')} with duplicates`,
  ].join(' · ');
  await writePage(path, page(`Audit${describeSources('of', options)}`, subtitle, body));
}
