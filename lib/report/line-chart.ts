import type { ScaleOptions } from '@observablehq/plot' with { 'resolution-mode': 'import' };
import { type Html, html } from './html';
import { renderPlot } from './plot';

/** One measurement on a curve. */
export interface ChartPoint {
  /** Text makes the axis a list of categories, in the order first seen. */
  x: number | string;
  y: number;
  /** Half the height of an error bar. */
  spread?: number;
  /** Printed beside the point. */
  label?: string;
}

/** One curve. Its points are joined in the order given. */
export interface Series {
  name: string;
  points: readonly ChartPoint[];
  dashed?: boolean;
}

/** An axis: a label, and any of Observable Plot's scale options, such as `type: 'log'`. */
export type Axis = ScaleOptions & { label: string };

/** What {@link lineChart} draws. */
export interface LineChart {
  title: string;
  x: Axis;
  y: Axis;
  series: readonly Series[];
}

// prettier-ignore
const COLOURS = [
  '#2457c5', '#e06c00', '#1a8f5a', '#c2362b', '#8650c4', '#0f9bb3',
  '#8a5a33', '#d452a0', '#6b7280', '#9a9a00', '#16213a', '#7fa7f0',
];

const plainNumber = new Intl.NumberFormat('en', { maximumSignificantDigits: 6 });

function show(value: number | string): string {
  if (typeof value === 'string') return value;
  return value > 0 && value < 1e-3 ? value.toExponential() : plainNumber.format(value);
}

/** The colour of a chart's series, by its place in the list. */
export function seriesColour(at: number): string {
  return COLOURS[at % COLOURS.length] ?? 'currentColor';
}

function scale(axis: Axis): ScaleOptions {
  // Plot would write 0.001 on a logarithmic axis as "1m".
  const ticks = axis.type === 'log' ? { ticks: 5, tickFormat: ',~g' } : {};
  return { grid: true, inset: 12, labelAnchor: 'center', labelArrow: 'none', ...ticks, ...axis };
}

/** The curves alone, as SVG. */
export function lineChartSvg({ x, y, series }: LineChart): Promise<Html> {
  const xs = series.flatMap(({ points }) => points.map((point) => point.x));
  const categories = xs.some((value) => typeof value === 'string');
  return renderPlot((plot) => ({
    width: 590,
    height: 350,
    marginLeft: 68,
    marginRight: 24,
    marginBottom: 44,
    x: scale(categories ? { ...x, type: 'point', domain: [...new Set(xs)] } : x),
    y: scale(y),
    marks: [
      // Left to itself, a logarithmic axis would leave some of the given ticks without a number.
      x.type === 'log' && Array.isArray(x.ticks)
        ? plot.axisX(x.ticks, {
            text: show,
            label: x.label,
            labelAnchor: 'center',
            labelArrow: 'none',
          })
        : null,
      series.flatMap(({ name, points, dashed }, at) => {
        const colour = seriesColour(at);
        return [
          plot.ruleX(
            points.filter((point) => point.spread),
            {
              x: 'x',
              y1: (point: ChartPoint) => point.y - (point.spread ?? 0),
              y2: (point: ChartPoint) => point.y + (point.spread ?? 0),
              stroke: colour,
            },
          ),
          plot.line(points, {
            x: 'x',
            y: 'y',
            stroke: colour,
            strokeWidth: 2,
            strokeDasharray: dashed ? '5 4' : undefined,
          }),
          plot.dot(points, {
            x: 'x',
            y: 'y',
            r: 3.5,
            fill: colour,
            title: (point: ChartPoint) => `${name}: ${show(point.x)}, ${show(point.y)}`,
          }),
          plot.text(
            points.filter((point) => point.label),
            { x: 'x', y: 'y', text: 'label', dy: -11, fill: colour, stroke: 'white', fontSize: 11 },
          ),
        ];
      }),
    ],
  }));
}

/** A titled chart of curves, with its legend. */
export async function lineChart(chart: LineChart): Promise<Html> {
  const legend = chart.series.map(
    ({ name }, at) => html`<li><i style="background:${seriesColour(at)}"></i>${name}</li>`,
  );
  return html`<figure class="chart">
    <figcaption>${chart.title}</figcaption>
    <ul class="legend">
      ${legend}
    </ul>
    ${await lineChartSvg(chart)}
  </figure>`;
}
