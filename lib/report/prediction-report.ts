import type { Prediction } from '../classify/prediction';
import { sum } from '../classify/statistics';
import { throwIfAborted } from '../core/errors';
import { type ConfidenceLevel, mostAccepted } from '../evaluate/confidence';
import { counted, describeAccepted, percent } from '../evaluate/wording';
import { imageName, type ImageSource } from '../images/types';
import { acceptanceChart } from './confidence';
import { explainerOf, type ReportedModel } from './evaluation-report';
import { type Content, type Html, html } from './html';
import { bar, note, page, section, table, writePage } from './page';
import { type ReportOptions, warning } from './results';
import { imageWithVotes, UNUSUAL_LEGEND, VOTE_LEGEND } from './vote-maps';

/** Later images are only counted, so that any number of them fits in memory and in a browser. */
const IMAGES_SHOWN = 500;
const SCORES_SHOWN = 3;
const MAPS_SHOWN = 2;
/** Confidences are counted in this many steps, so that any number of them fits in memory. */
const CONFIDENCE_STEPS = 1000;

function trustRows({ confidence, novelty, scores }: Prediction): Content {
  const row = (name: string, share: number, text: Content): Html =>
    html`<tr>
      <td><strong>${name}</strong></td>
      <td>${bar(share)}</td>
      <td class="number">${text}</td>
    </tr>`;
  return [
    confidence !== undefined &&
      scores.length > 1 &&
      row('Confidence', confidence, percent(confidence)),
    novelty !== undefined &&
      row(
        'Novelty',
        Math.max(0, Math.min(1, novelty / 2)),
        html`<span class="${novelty > 1 && 'wrong'}">${novelty.toFixed(2)}</span>`,
      ),
  ];
}

function headingOf({ label, scores, novelty = 0 }: Prediction, doubtful: boolean): Content {
  if (doubtful) return html`<span class="wrong">For review:</span> ${label}?`;
  return scores.length === 1 && novelty > 1
    ? html`<span class="wrong">Unusual</span> for ${label}`
    : label;
}

function scoreList(prediction: Prediction): Html {
  const { scores } = prediction;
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
    ${trustRows(prediction)} ${scores.length > 1 && rows}
  </table>`;
}

/** The HTML report of a model's predictions: `add` each one, then `write`. */
export class PredictionReport {
  readonly #model: ReportedModel;
  readonly #options: ReportOptions;
  readonly #cards: Html[] = [];
  readonly #counts = new Map<string, number>();
  readonly #levels = new Map<number, ConfidenceLevel>();
  readonly #failures = { count: 0, reasons: [] as string[] };
  #doubtful = 0;

  constructor(model: ReportedModel, options: ReportOptions = {}) {
    this.#model = model;
    this.#options = options;
  }

  /**
   * Takes one image and its prediction, and whether that is too doubtful to accept. The model must
   * not be disposed yet.
   */
  async add(image: ImageSource, prediction: Prediction, doubtful = false): Promise<void> {
    throwIfAborted(this.#options.signal);
    const { label, scores, error } = prediction;
    if (label === null) {
      if (this.#failures.count++ < IMAGES_SHOWN)
        this.#failures.reasons.push(error?.message ?? imageName(image));
      return;
    }
    this.#countConfidence(prediction);
    if (doubtful) this.#doubtful++;
    else this.#counts.set(label, (this.#counts.get(label) ?? 0) + 1);
    if (this.#cards.length >= IMAGES_SHOWN) return;
    const rivals = scores.slice(0, MAPS_SHOWN).map((score) => score.label);
    const views = await imageWithVotes(explainerOf(this.#model), image, rivals);
    this.#cards.push(
      html`<div class="card">
        <h3>${headingOf(prediction, doubtful)}</h3>
        ${views} ${scoreList(prediction)}
        ${note(imageName(image), prediction.inTraining && ' (a training image)')}
      </div>`,
    );
  }

  /** Writes the page. */
  async write(path: string): Promise<void> {
    const { source } = this.#options;
    const counts = [...this.#counts].sort(([, a], [, b]) => b - a);
    const total = sum(this.#counts.values()) + this.#doubtful;
    const isOneClass = this.#model.labels.length === 1;
    const images = section(
      'Images',
      warning('Images that could not be classified', this.#failures.reasons, this.#failures.count),
      note(
        total > IMAGES_SHOWN && `The first ${IMAGES_SHOWN} are shown. `,
        this.#levels.size > 0 &&
          'About 5% of images like the training ones have a novelty above 1. ',
        !isOneClass &&
          'Higher scores are better. They compare within one image, and are no probabilities. ',
        this.#model.canExplain &&
          (isOneClass
            ? ['The maps show where an image is unlike the training images: ', UNUSUAL_LEGEND]
            : ['The maps show which parts voted for the two best classes: ', VOTE_LEGEND]),
      ),
      html`<div class="cards">${this.#cards}</div>`,
    );
    const classes = section(
      'Images in each class',
      this.#doubtful > 0 && note(`Besides ${counted(this.#doubtful, 'image')} for review.`),
      table(counts, [
        { title: 'Class', cell: ([label]) => html`<span class="name">${label}</span>` },
        { title: 'Share', cell: ([, count]) => bar(count / total) },
        { title: 'Images', cell: ([, count]) => count.toLocaleString('en'), numeric: true },
      ]),
    );
    const title = source ? `Predictions of ${source}` : 'Predictions';
    const subtitle = `${counted(total, 'image')} · ${counted(this.#model.labels.length, 'class')}`;
    await writePage(
      path,
      page(title, subtitle, [
        !isOneClass && total > 1 && (await this.#confidence()),
        images,
        total > 1 && classes,
      ]),
    );
  }

  /** With no true labels at hand, each prediction counts as right by its confidence. */
  #countConfidence({ confidence }: Prediction): void {
    if (confidence === undefined) return;
    const step = Math.floor(CONFIDENCE_STEPS * confidence) / CONFIDENCE_STEPS;
    const { count = 0, right = 0 } = this.#levels.get(step) ?? {};
    this.#levels.set(step, { confidence: step, count: count + 1, right: right + confidence });
  }

  async #confidence(): Promise<Content> {
    const levels = [...this.#levels.values()];
    if (levels.length === 0) return undefined;
    return section(
      'Confidence',
      note(
        describeAccepted(mostAccepted(levels) ?? { share: 0 }),
        ' This is what their confidences promise, if all are of known classes.',
      ),
      await acceptanceChart(levels, 'Expected precision against the share accepted'),
    );
  }
}
