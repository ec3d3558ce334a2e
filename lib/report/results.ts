import { asFlags } from '../classify/settings';
import { mean } from '../classify/statistics';
import type { MethodResult } from '../evaluate/compare';
import { caveatsOf, imageCounts } from '../evaluate/summary';
import { counted, duration, percent } from '../evaluate/wording';
import { type Content, type Html, html } from './html';
import { bar, type Column } from './page';

const LISTED = 200;

/** Options of every report. */
export interface ReportOptions {
  /** The folder or model that the report is about, for its heading. */
  source?: string;
  /** The test folder, where there is one. */
  testSource?: string;
  signal?: AbortSignal;
}

/** The folders that a report is about, to follow the first words of its heading. */
export function describeSources(word: string, { source, testSource }: ReportOptions): string {
  return `${source ? ` ${word} ${source}` : ''}${testSource ? `, tested on ${testSource}` : ''}`;
}

/** The mean time to classify one image, in milliseconds. */
export function millisecondsPerImage({ trials }: MethodResult): number {
  return mean(trials.map(({ seconds, split }) => (1000 * seconds.predict) / split.test.length));
}

/** The columns for accuracy, spread, time and settings. */
export function resultColumns(results: readonly MethodResult[]): Column<MethodResult>[] {
  const { trials } = results[0];
  const spread = ({ std }: MethodResult): string =>
    trials.length > 1 ? `± ${(100 * std).toFixed(1)}` : 'one split';
  const settings = (result: MethodResult): Html[] =>
    [...new Set(result.trials.map((trial) => asFlags(trial.settings)))].map(
      (flags) =>
        html`<code class="flags"
          >${flags.split(/ (?=--)/).map((flag) => html`<span>${flag}</span> `)}</code
        >`,
    );
  return [
    {
      title: 'Accuracy',
      cell: ({ accuracy }) => html`<strong>${percent(accuracy)}</strong>`,
      numeric: true,
    },
    { title: '', cell: ({ accuracy }) => bar(accuracy) },
    { title: 'Spread', cell: spread, numeric: true },
    {
      title: 'Training',
      cell: ({ seconds }) => trials[0].split.train.length > 0 && duration(seconds.train),
      numeric: true,
    },
    { title: 'Testing', cell: ({ seconds }) => duration(seconds.predict), numeric: true },
    {
      title: 'Per image',
      cell: (result) => `${millisecondsPerImage(result).toFixed(1)} ms`,
      numeric: true,
    },
    { title: 'Settings', cell: settings },
  ];
}

/** The size of the data behind a result, in one line. */
export function describeData({ trials }: MethodResult): string {
  const { evaluation } = trials[0];
  const { trainImages, testImages } = imageCounts(trials[0]);
  return [
    counted(evaluation.labels.length, 'class'),
    trainImages > 0 && counted(trainImages, 'training image'),
    counted(testImages, 'test image'),
    trials.length > 1 && `mean of ${trials.length} splits`,
  ]
    .filter(Boolean)
    .join(' · ');
}

/** A warning that opens to list what it is about, or nothing if there is nothing to list. */
export function warning(heading: string, items: readonly string[], total = items.length): Content {
  const shown = items.slice(0, LISTED);
  return (
    total > 0 &&
    html`<details class="warning">
      <summary>${heading}: ${total.toLocaleString('en')}</summary>
      <ul>
        ${shown.map((item) => html`<li>${item}</li>`)}
        ${total > shown.length && html`<li>and ${total - shown.length} more</li>`}
      </ul>
    </details>`
  );
}

/** What a reader should know before trusting the results. */
export function caveats(results: readonly MethodResult[]): Content {
  const { skipped, overlap, untrained } = caveatsOf([...results]);
  return [
    warning(
      'Images that could not be used, and are left out',
      skipped.map(({ reason }) => reason),
    ),
    warning('Test images that were also trained on, which inflates accuracy', overlap),
    warning('Test classes that were never trained, and count as wrong', untrained),
  ];
}
