import { COLUMNS } from './columns';
import { type Measurement, SINGLE_QUERIES } from './sweep';
import type { Html } from '../report/html';
import { lineChart } from '../report/line-chart';
import { columns, note, page, section, table } from '../report/page';

function curves(
  title: string,
  measurements: readonly Measurement[],
  mode: 'single' | 'batch',
): Promise<Html> {
  const names = new Set(measurements.map(({ index }) => index));
  return lineChart({
    title,
    x: { label: 'Recall' },
    y: { label: 'Queries per second', type: 'log', tickFormat: '~s' },
    series: [...names].map((name) => ({
      name,
      points: measurements
        .filter(({ index }) => index === name)
        .map((row) => ({ x: row[mode].recall, y: row[mode].queriesPerSecond })),
    })),
  });
}

/** The page of `nbnn bench --report`. */
export async function benchReport(
  subtitle: string,
  measurements: readonly Measurement[],
): Promise<Html> {
  const layout = COLUMNS.map((column, at) => ({ ...column, numeric: at > 1 }));
  return page('Nearest-neighbour benchmark', subtitle, [
    section(
      'Speed against recall',
      note('Higher and further right is better. Recall is the share of true neighbours found.'),
      columns(
        await curves('One query at a time', measurements, 'single'),
        await curves('All queries in one batch', measurements, 'batch'),
      ),
    ),
    section(
      'Measurements',
      note(
        `Up to ${SINGLE_QUERIES.toLocaleString('en')} of the queries are timed one at a time. `,
        'Memory is the growth of a fresh process that builds the index.',
      ),
      table(measurements, layout),
    ),
  ]);
}
