import { groupBy } from '../classify/statistics';
import { invalid } from '../core/validate';
import {
  describeValues,
  isTimed,
  sweepFlag,
  type SweepName,
  type SweepPoint,
  timingNote,
} from '../evaluate/sweep';
import { html } from './html';
import { type Axis, type ChartPoint, type LineChart, lineChart } from './line-chart';
import { columns, note, page, section, table, writePage } from './page';
import {
  caveats,
  describeData,
  describeSources,
  millisecondsPerImage,
  type ReportOptions,
  resultColumns,
} from './results';

/** Options of {@link writeSweepReport}. */
export interface SweepReportOptions extends Pick<ReportOptions, 'source' | 'testSource'> {
  /** Sentences on how the sweep was run, shown above the plots. */
  notes?: readonly string[];
}

const AXIS_TITLES: Partial<Record<SweepName, string>> = {
  words: 'vocabulary size',
  knnK: 'K of kNN',
  lambda: 'λ of the SVM',
  k: 'k of Local NBNN',
  classes: 'number of classes',
};

/** An axis that is logarithmic when its values span more than a decade or so. */
function axisFor(label: string, values: readonly (number | string)[]): Axis {
  const numbers = values.filter((value) => typeof value === 'number');
  const smallest = Math.min(...numbers);
  return smallest > 0 && Math.max(...numbers) >= 16 * smallest ? { label, type: 'log' } : { label };
}

/** The plots of a sweep: accuracy always, and time where the sweep is about speed. */
function sweepCharts(points: readonly SweepPoint[]): LineChart[] {
  const names = Object.keys(points[0].values) as SweepName[];
  const [name] = names;
  const title = AXIS_TITLES[name] ?? sweepFlag(name);
  const valueOf = ({ values }: SweepPoint): number | string =>
    typeof values[name] === 'number' ? values[name] : [values[name]].flat().join('/');
  const curves = groupBy(points, ({ method, values }) => {
    const others = Object.entries(values).filter(([other]) => other !== name && other !== 'method');
    return (
      `${name === 'method' ? '' : method} ${describeValues(Object.fromEntries(others))}`.trim() ||
      'methods'
    );
  });
  const series = (place: (point: SweepPoint) => ChartPoint): LineChart['series'] =>
    [...curves].map(([curve, members]) => ({
      name: curve,
      points: members.toSorted((a, b) => Number(valueOf(a)) - Number(valueOf(b)) || 0).map(place),
    }));
  const scored = ({ accuracy, std }: SweepPoint): Omit<ChartPoint, 'x'> => ({
    y: 100 * accuracy,
    spread: 100 * std,
  });

  const values = [...new Set(points.map(valueOf))];
  const ticks = values.length <= 12 && { ticks: values, tickFormat: String };
  const x = { ...axisFor(title, values), ...ticks };
  const accuracy = { label: 'accuracy, %' };
  const time = axisFor('milliseconds per image', points.map(millisecondsPerImage));
  const accuracyChart = {
    title: `Accuracy against ${title}`,
    x,
    y: accuracy,
    series: series((point) => ({ x: valueOf(point), ...scored(point) })),
  };
  if (!isTimed(names)) return [accuracyChart];
  const timeChart = {
    title: `Time against ${title}`,
    x,
    y: time,
    series: series((point) => ({ x: valueOf(point), y: millisecondsPerImage(point) })),
  };
  if (name === 'classes') return [timeChart, accuracyChart];
  const tradeOff = {
    title: `Accuracy against time, by ${title}`,
    x: time,
    y: accuracy,
    series: series((point) => ({
      x: millisecondsPerImage(point),
      ...scored(point),
      label: `${valueOf(point)}`,
    })),
  };
  return [tradeOff, accuracyChart, timeChart];
}

/** Writes the plots and the table of a `sweep` as one self-contained HTML file. */
export async function writeSweepReport(
  path: string,
  points: readonly SweepPoint[],
  { notes = [], ...sources }: SweepReportOptions = {},
): Promise<void> {
  if (!points?.length) throw invalid('points', 'at least one point of a sweep', points);
  const names = Object.keys(points[0].values) as SweepName[];
  const plots = section(
    'Curves',
    notes.map((text) => note(text)),
    points[0].trials.length > 1 &&
      note('Bars reach one standard deviation over the splits to each side.'),
    columns(await Promise.all(sweepCharts(points).map(lineChart))),
    caveats(points),
  );
  const numbers = section(
    'Points',
    note(timingNote(names)),
    table<SweepPoint>(points, [
      { title: 'Method', cell: ({ method }) => html`<span class="name">${method}</span>` },
      { title: 'Value', cell: ({ values }) => describeValues(values), numeric: true },
      ...resultColumns(points),
    ]),
  );
  const title = `Sweep of ${names.map(sweepFlag).join(' and ')}${describeSources('on', sources)}`;
  await writePage(path, page(title, describeData(points[points.length - 1]), [plots, numbers]));
}
