import type { Model } from '../classify/model';
import { invalid } from '../core/validate';
import type { MethodResult, Trial } from '../evaluate/compare';
import { tabulate } from '../evaluate/evaluate';
import { outcomesOf, perClassOf } from '../evaluate/summary';
import { percent } from '../evaluate/wording';
import { confidenceView } from './confidence';
import { confusionView } from './confusion';
import { classesView, drawGallery, type Gallery, mistakesView } from './gallery';
import { type Content, type Html, html } from './html';
import { note, page, section, table, writePage } from './page';
import {
  caveats,
  describeData,
  describeSources,
  type ReportOptions,
  resultColumns,
} from './results';
import { Thumbnails } from './thumbnails';
import type { Explainer } from './vote-maps';

/** A model as a report sees it. One that cannot explain itself gets no vote maps. */
export type ReportedModel = Pick<Model, 'labels'> & Partial<Pick<Model, 'canExplain' | 'explain'>>;

/** The model, if it can say where its votes came from. */
export function explainerOf(model: ReportedModel): Explainer | undefined {
  return model.canExplain ? (model as Required<ReportedModel>) : undefined;
}

function overview(results: readonly MethodResult[]): Html {
  const name = {
    title: 'Method',
    cell: (result: MethodResult) =>
      html`<a class="name" href="#method-${results.indexOf(result)}">${result.method}</a>`,
  };
  return section(
    'Methods',
    note(
      'Accuracy is the mean over the classes, and spread its standard deviation over the splits. Times are of one split.',
      results.length > 1 &&
        ' Descriptors and vocabularies that methods share are timed with the first that needs them.',
    ),
    table(results, [name, ...resultColumns(results)]),
    caveats(results),
  );
}

function classesByMethod(results: readonly MethodResult[]): Content {
  if (results.length < 2) return undefined;
  const labels = perClassOf(results[0]).map(({ label }) => label);
  const methods = results.map((result) => {
    const accuracies = new Map(perClassOf(result).map(({ label, accuracy }) => [label, accuracy]));
    const cell = (label: string): Content => {
      const accuracy = accuracies.get(label);
      if (accuracy === undefined) return undefined;
      const shade = `rgb(36 87 197 / ${(0.45 * accuracy).toFixed(2)})`;
      return html`<span class="shaded" style="background:${shade}">${percent(accuracy)}</span>`;
    };
    return { title: result.method, cell, numeric: true };
  });
  const name = {
    title: 'Class',
    cell: (label: string) => html`<span class="name">${label}</span>`,
  };
  return html`<section>
    <details ${labels.length <= 20 && 'open'} class="compact">
      <summary><h2>Accuracy of each class</h2></summary>
      ${table(labels, [name, ...methods])}
    </details>
  </section>`;
}

/**
 * The HTML report of `compareMethods`: pass `report.onTrial` among its options, then `write` its
 * results. The file holds its own pictures and fetches nothing.
 */
export class EvaluationReport {
  readonly #options: ReportOptions;
  readonly #thumbnails = new Thumbnails();
  readonly #galleries = new Map<Trial, Gallery>();

  constructor(options: ReportOptions = {}) {
    this.#options = options;
  }

  /** Draws the pictures of each method's first split, while its model can still be asked. */
  readonly onTrial = async (
    trial: Trial,
    model: ReportedModel,
    splitNumber: number,
  ): Promise<void> => {
    if (splitNumber > 0) return;
    const { signal } = this.#options;
    this.#galleries.set(
      trial,
      await drawGallery(trial, explainerOf(model), this.#thumbnails, signal),
    );
  };

  /** Writes the page. */
  async write(path: string, results: readonly MethodResult[]): Promise<void> {
    if (!results?.length) throw invalid('results', 'at least one result', results);
    const methods = await Promise.all(results.map((result, at) => this.#method(result, at)));
    const title = `Evaluation${describeSources('of', this.#options)}`;
    const body = [overview(results), classesByMethod(results), methods];
    await writePage(path, page(title, describeData(results[0]), body));
  }

  async #method(result: MethodResult, number: number): Promise<Html> {
    const { trials, method, accuracy } = result;
    const outcomes = outcomesOf(result);
    const gallery = this.#galleries.get(trials[0]);
    return html`<section id="method-${number}">
      <details open>
        <summary>
          <h2>${method}</h2>
          ${percent(accuracy)}
        </summary>
        ${trials.length > 1 && note(`Counts are sums over the ${trials.length} splits. Pictures come from the first.`)}
        ${await confusionView(tabulate(outcomes, trials[0].evaluation.labels))}
        ${await confidenceView(result)} ${gallery && mistakesView(gallery)}
        ${classesView(perClassOf(result), gallery)}
      </details>
    </section>`;
  }
}
