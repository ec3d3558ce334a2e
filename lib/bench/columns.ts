import type { Measurement } from './sweep';

const threeFigures = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

/** A number to three significant figures: 0.0123, 12.3, 12,300. */
export function rounded(value: number): string {
  return threeFigures.format(value);
}

/** The table of a sweep, which the terminal and the report share. */
export const COLUMNS: readonly { title: string; cell: (row: Measurement) => string }[] = [
  { title: 'index', cell: ({ index }) => index },
  { title: 'setting', cell: ({ setting }) => Object.entries(setting).flat().join(' ') || 'exact' },
  { title: 'recall', cell: ({ single }) => single.recall.toFixed(3) },
  { title: 'queries/s', cell: ({ single }) => rounded(single.queriesPerSecond) },
  { title: 'p50 ms', cell: ({ single }) => single.p50Ms.toFixed(3) },
  { title: 'p99 ms', cell: ({ single }) => single.p99Ms.toFixed(3) },
  { title: 'batch recall', cell: ({ batch }) => batch.recall.toFixed(3) },
  { title: 'batch queries/s', cell: ({ batch }) => rounded(batch.queriesPerSecond) },
  { title: 'build s', cell: ({ buildSeconds }) => buildSeconds.toFixed(2) },
  { title: 'memory MB', cell: ({ memoryBytes }) => (memoryBytes / 1e6).toFixed(1) },
  { title: 'file MB', cell: ({ fileBytes }) => (fileBytes / 1e6).toFixed(1) },
];
