import { sum } from '../classify/statistics';
import type { Evaluation } from '../evaluate/evaluate';
import { percent } from '../evaluate/wording';
import { type Html, html } from './html';
import { columns, note, table } from './page';
import { renderPlot } from './plot';

type Confusion = Pick<Evaluation, 'labels' | 'confusion'>;

/** One entry of a confusion matrix. */
interface Cell {
  row: number;
  column: number;
  count: number;
  /** Of the row's images. */
  share: number;
}

const LONGEST_LABEL = 22;
const CONFUSIONS_LISTED = 12;
/** Smaller cells would leave no room for a label that can be read. */
const SMALLEST_CELL = 11;
/** A matrix of more classes scrolls: shrunk to fit the page, it could not be read. */
const MOST_FITTED = 128;

function filledCells({ confusion }: Confusion): Cell[] {
  return confusion.flatMap((counts, row) => {
    const total = sum(counts);
    return counts.flatMap((count, column) =>
      count ? { row, column, count, share: count / total } : [],
    );
  });
}

/** The pairs of true and predicted class that were mixed up, the most often first. */
export function confusions(matrix: Confusion): Cell[] {
  const wrong = filledCells(matrix).filter(({ row, column }) => row !== column);
  return wrong.sort((a, b) => b.count - a.count || b.share - a.share);
}

function shorten(label: string): string {
  const letters = [...label.replace(/\s/g, ' ')];
  return letters.length > LONGEST_LABEL
    ? `${letters.slice(0, LONGEST_LABEL - 1).join('')}…`
    : letters.join('');
}

function heatMap(matrix: Confusion): Promise<Html> {
  const { labels } = matrix;
  const cells = filledCells(matrix);
  const size = Math.max(SMALLEST_CELL, Math.min(44, Math.floor(560 / labels.length)));
  const roomy = size >= 22;
  const fontSize = Math.min(12, size - 1);
  const names = labels.map(shorten);
  const margin = 34 + 0.6 * fontSize * Math.max(...names.map((name) => name.length));
  const side = Math.ceil(margin + size * labels.length + 2);
  // Classes go by number, or Plot would take a label such as "red" or "10" for more than text.
  const axis = {
    type: 'band' as const,
    domain: [...labels.keys()],
    tickFormat: (at: number) => names[at],
    tickSize: 0,
    padding: 0,
    round: false,
    labelAnchor: 'center' as const,
  };
  const stripes = axis.domain.filter((at) => !roomy && at % 2 === 1);
  const place = { x: 'column', y: 'row' };
  return renderPlot((plot) => ({
    width: side,
    height: side,
    marginLeft: margin,
    marginTop: margin,
    marginRight: 2,
    marginBottom: 2,
    style: { fontSize: `${fontSize}px`, fontFamily: 'inherit' },
    x: { ...axis, axis: 'top', tickRotate: -90, label: 'Predicted class' },
    y: { ...axis, label: 'True class' },
    marks: [
      // Faint stripes lead the eye from a far cell back to its two labels.
      plot.cellX(stripes, { x: (at: number) => at, fill: '#1c2430', fillOpacity: 0.03 }),
      plot.cellY(stripes, { y: (at: number) => at, fill: '#1c2430', fillOpacity: 0.03 }),
      plot.frame({ stroke: '#dfe3e9' }),
      plot.cell(cells, {
        ...place,
        inset: 0.5,
        fill: ({ row, column }: Cell) => (row === column ? '#1b49ab' : '#cf2a1b'),
        // The root keeps a single image among a hundred visible.
        fillOpacity: ({ share }: Cell) => Math.sqrt(share),
        title: ({ row, column, count, share }: Cell) =>
          `${labels[row]} → ${labels[column]}: ${count} (${percent(share)})`,
      }),
      plot.text(roomy ? cells : [], {
        ...place,
        text: ({ share }: Cell) => (share < 0.005 ? '' : (100 * share).toFixed(0)),
        fill: ({ share }: Cell) => (share > 0.4 ? 'white' : 'black'),
        pointerEvents: 'none',
      }),
    ],
  }));
}

/** The heat map of a confusion matrix, and a list of its largest mistakes. */
export async function confusionView(matrix: Confusion): Promise<Html> {
  const { labels } = matrix;
  const worst = confusions(matrix).slice(0, CONFUSIONS_LISTED);
  const list = table(worst, [
    { title: 'True class', cell: ({ row }) => html`<span class="name">${labels[row]}</span>` },
    {
      title: 'Taken for',
      cell: ({ column }) => html`<span class="name wrong">${labels[column]}</span>`,
    },
    { title: 'Images', cell: ({ count }) => count, numeric: true },
    { title: 'Of the class', cell: ({ share }) => percent(share), numeric: true },
  ]);
  return html`<h3>Confusion matrix</h3>
    ${note('Each row shows where the images of one class went, in percent: blue is right, red is wrong. Point at a cell for its count.')}
    ${columns(
      html`<div class="natural scroll matrix ${labels.length > MOST_FITTED && 'huge'}">
        ${await heatMap(matrix)}
      </div>`,
      worst.length > 0
        ? html`<div class="mix-ups">${list}</div>`
        : html`<p>Every test image was classified correctly.</p>`,
    )}`;
}
