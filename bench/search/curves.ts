import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Html, html } from '../../lib/report/html';
import { lineChartSvg, seriesColour } from '../../lib/report/line-chart';
import { NODE_PEERS, OUR_TYPES, PEERS, RECALLS } from './cases';
import { fastest, RESULTS, type Result } from './results';

/** Each line is the fastest of these contenders. */
const LINES: Record<string, string[]> = {
  ...Object.fromEntries(
    ['graph', 'ivf', 'symphonyqg', 'ivf-rabitq', 'vsag', 'scann'].map((name) => [name, [name]]),
  ),
  faiss: PEERS.filter((name) => name.startsWith('faiss')),
  'Node peers': NODE_PEERS,
};
const NAMES = Object.keys(LINES);
const MODES = { single: 'one query at a time', batch: 'batches of 10,000' };
// The size at which lineChartSvg draws, and the room for a line of text.
const [WIDTH, HEIGHT, LINE] = [590, 350, 36];
const LEGEND_STEP = 142;

async function panel(title: string, results: Result[], column: number, row: number): Promise<Html> {
  const chart = await lineChartSvg({
    title,
    x: { label: 'Recall' },
    y: { label: 'Queries per second', type: 'log', tickFormat: '~s' },
    series: NAMES.map((name) => ({
      name,
      dashed: !OUR_TYPES.includes(name),
      points: RECALLS.flatMap((recall) => {
        const tuned = results.filter(({ target }) => target === recall);
        const best = fastest(tuned, LINES[name]);
        return best ? { x: recall, y: 1e6 / best.microseconds } : [];
      }),
    })),
  });
  return html`<g transform="translate(${column * WIDTH} ${2 * LINE + row * (HEIGHT + LINE)})">
    <text x="${WIDTH / 2}" text-anchor="middle" font-weight="bold">${title}</text>${chart}
  </g>`;
}

/** Writes curves.svg beside the results: one line of charts for each set. */
export async function drawCurves(scored: Map<string, Result[]>, sets: string[]): Promise<void> {
  const panels = sets.flatMap((set, row) =>
    Object.entries(MODES).flatMap(([kind, title], column) => {
      const results = scored.get(`${set}/${kind}`);
      return results ? [panel(`${set}, ${title}`, results, column, row)] : [];
    }),
  );
  const legend = NAMES.map((name, at) => {
    const label = OUR_TYPES.includes(name) ? `━━ nbnn ${name}` : `╍╍ ${name}`;
    return html`<text x="${LINE + at * LEGEND_STEP}" y="${LINE}" fill="${seriesColour(at)}"
      >${label}</text
    >`;
  });
  const size = `0 0 ${2 * WIDTH} ${LINE + sets.length * (HEIGHT + LINE)}`;
  const picture = html`<svg
    xmlns="http://www.w3.org/2000/svg"
    viewBox="${size}"
    font-family="sans-serif"
    font-size="15"
  >
    <rect width="100%" height="100%" fill="white" />
    ${legend}${await Promise.all(panels)}
  </svg>`;
  await mkdir(RESULTS, { recursive: true });
  await writeFile(join(RESULTS, 'curves.svg'), picture.markup);
}
