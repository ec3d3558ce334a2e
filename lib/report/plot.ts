import { createRequire } from 'node:module';
import type { PlotOptions } from '@observablehq/plot' with { 'resolution-mode': 'import' };
import { Html } from './html';
import type * as Libraries from './plot-libraries';

/** Observable Plot, as {@link renderPlot} hands it over. */
export type Plot = typeof Libraries;

/** Draws with Observable Plot, away from any browser, and gives the static SVG. */
export async function renderPlot(describe: (plot: Plot) => PlotOptions): Promise<Html> {
  // It is large, and most commands draw nothing.
  const plot = createRequire(__filename)('./plot-libraries') as Plot;
  const { document } = plot.parseHTML('<!doctype html><html></html>');
  const svg = plot.plot({
    document,
    style: { fontSize: '12px', fontFamily: 'inherit' },
    ...describe(plot),
  });
  return new Html(svg.outerHTML);
}
