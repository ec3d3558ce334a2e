import type { Prediction } from '../classify/prediction';
import { sum } from '../classify/statistics';
import { throwIfAborted } from '../core/errors';
import { counted } from '../evaluate/wording';
import { imageName, type ImageSource } from '../images/types';
import { explainerOf, type ReportedModel } from './evaluation-report';
import { type Html, html } from './html';
import { bar, note, page, section, table, writePage } from './page';
import { type ReportOptions, warning } from './results';
import { imageWithVotes, VOTE_LEGEND } from './vote-maps';

/** Later images are only counted, so that any number of them fits in memory and in a browser. */
const IMAGES_SHOWN = 500;
const SCORES_SHOWN = 3;
const MAPS_SHOWN = 2;

function scoreList({ scores }: Prediction): Html {
  // Scores have no common scale, so the bars run from this image's worst class to its best.
  const [best, worst] = [scores[0].score, scores[scores.length - 1].score];
  const rows = scores.slice(0, SCORES_SHOWN).map(
    ({ label, score }) =>
      html`<tr>
        <td><span class="name">${label}</span></td>
        <td>${bar((score - worst) / (best - worst || 1))}</td>
        <td class="number">${score.toLocaleString('en', { maximumSignificantDigits: 4 })}</td>
      </tr>`,
  );
  return html`<table>
    ${rows}
  </table>`;
}

/** The HTML report of a model's predictions: `add` each one, then `write`. */
export class PredictionReport {
  readonly #model: ReportedModel;
  readonly #options: ReportOptions;
  readonly #cards: Html[] = [];
  readonly #counts = new Map<string, number>();
  readonly #failures = { count: 0, reasons: [] as string[] };

  constructor(model: ReportedModel, options: ReportOptions = {}) {
    this.#model = model;
    this.#options = options;
  }

  /** Takes one image and its prediction. The model must not be disposed yet. */
  async add(image: ImageSource, prediction: Prediction): Promise<void> {
    throwIfAborted(this.#options.signal);
    const { label, scores, error } = prediction;
    if (label === null) {
      if (this.#failures.count++ < IMAGES_SHOWN)
        this.#failures.reasons.push(error?.message ?? imageName(image));
      return;
    }
    this.#counts.set(label, (this.#counts.get(label) ?? 0) + 1);
    if (this.#cards.length >= IMAGES_SHOWN) return;
    const rivals = scores.slice(0, MAPS_SHOWN).map((score) => score.label);
    const views = await imageWithVotes(explainerOf(this.#model), image, rivals);
    this.#cards.push(
      html`<div class="card">
        <h3>${label}</h3>
        ${views} ${scoreList(prediction)}
        ${note(imageName(image), prediction.inTraining && ' (a training image)')}
      </div>`,
    );
  }

  /** Writes the page. */
  async write(path: string): Promise<void> {
    const { source } = this.#options;
    const counts = [...this.#counts].sort(([, a], [, b]) => b - a);
    const total = sum(this.#counts.values());
    const images = section(
      'Images',
      warning('Images that could not be classified', this.#failures.reasons, this.#failures.count),
      note(
        total > IMAGES_SHOWN && `The first ${IMAGES_SHOWN} are shown. `,
        'Higher scores are better. They compare within one image, and are no probabilities.',
        this.#model.canExplain && [
          ' The maps show which parts voted for the two best classes: ',
          VOTE_LEGEND,
        ],
      ),
      html`<div class="cards">${this.#cards}</div>`,
    );
    const classes = section(
      'Images in each class',
      table(counts, [
        { title: 'Class', cell: ([label]) => html`<span class="name">${label}</span>` },
        { title: 'Share', cell: ([, count]) => bar(count / total) },
        { title: 'Images', cell: ([, count]) => count.toLocaleString('en'), numeric: true },
      ]),
    );
    const title = source ? `Predictions of ${source}` : 'Predictions';
    const subtitle = `${counted(total, 'image')} · ${counted(this.#model.labels.length, 'class')}`;
    await writePage(path, page(title, subtitle, [images, total > 1 && classes]));
  }
}
