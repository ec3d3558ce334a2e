import type * as PlotModule from '@observablehq/plot' with { 'resolution-mode': 'import' };
import { Html } from './html';

/** Observable Plot, as {@link renderPlot} hands it over. */
export type Plot = typeof PlotModule;

/** Draws with Observable Plot, away from any browser, and gives the static SVG. */
export async function renderPlot(describe: (plot: Plot) => PlotModule.PlotOptions): Promise<Html> {
  const [plot, { parseHTML }] = await Promise.all([
    import('@observablehq/plot'),
    import('linkedom'),
  ]);
  const { document } = parseHTML('<!doctype html><html></html>');
  const svg = plot.plot({
    document,
    style: { fontSize: '12px', fontFamily: 'inherit' },
    ...describe(plot),
  });
  return new Html(svg.outerHTML);
}
