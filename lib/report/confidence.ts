import { groupBy, sum } from '../classify/statistics';
import type { MethodResult } from '../evaluate/compare';
import {
  acceptanceCurve,
  type ConfidenceLevel,
  levelsOf,
  TARGET_PRECISION,
} from '../evaluate/confidence';
import { outcomesOf, trustOf } from '../evaluate/summary';
import { describeAccepted, describeNovelty } from '../evaluate/wording';
import { type Content, type Html, html } from './html';
import { type ChartPoint, lineChart } from './line-chart';
import { columns, note } from './page';

const CURVE_POINTS = 40;
const BINS = 10;
const PERCENTS = [0, 100];

/** Precision against the accepted share, beside the line of the precision that is aimed at. */
export function acceptanceChart(levels: readonly ConfidenceLevel[], title: string): Promise<Html> {
  const steps = groupBy(acceptanceCurve(levels), ({ share }) => Math.ceil(CURVE_POINTS * share));
  const points = [...steps.values()]
    .map((step) => step[step.length - 1])
    .map(({ share, precision }) => ({ x: 100 * share, y: 100 * precision }));
  return lineChart({
    title,
    x: { label: 'accepted, the surest first, %', domain: PERCENTS },
    y: { label: 'right among the accepted, %' },
    series: [
      { name: 'precision', points },
      {
        name: '95%',
        dashed: true,
        points: PERCENTS.map((x) => ({ x, y: 100 * TARGET_PRECISION })),
      },
    ],
  });
}

/** The reliability diagram: how often the labels of each tenth of confidence were right. */
function reliabilityChart(levels: readonly ConfidenceLevel[]): Promise<Html> {
  const bins = groupBy(levels, ({ confidence }) =>
    Math.min(BINS - 1, Math.floor(BINS * confidence)),
  );
  const points = [...bins.values()].map((bin): ChartPoint & { x: number } => {
    const count = sum(bin.map((level) => level.count));
    return {
      x: (100 * sum(bin.map((level) => level.count * level.confidence))) / count,
      y: (100 * sum(bin.map(({ right }) => right))) / count,
      label: `${count}`,
    };
  });
  return lineChart({
    title: 'Accuracy against confidence',
    x: { label: 'confidence, %', domain: PERCENTS },
    y: { label: 'right, %', domain: PERCENTS },
    series: [
      { name: 'measured, with the number of images', points: points.sort((a, b) => a.x - b.x) },
      { name: 'ideal', dashed: true, points: PERCENTS.map((x) => ({ x, y: x })) },
    ],
  });
}

/** How far a method's confidence and novelty can be trusted, by its test images. */
export async function confidenceView(result: MethodResult): Promise<Content> {
  const { accepted, noveltyAuroc } = trustOf(result);
  const levels = levelsOf(outcomesOf(result));
  // Confidence makes its promise only for images of known classes.
  const { untrained } = result.trials[0].evaluation;
  const known = levelsOf(outcomesOf(result).filter(({ label }) => !untrained.includes(label)));
  return [
    accepted &&
      html`<h3>Confidence</h3>
        ${note(describeAccepted(accepted))}
        ${columns(await acceptanceChart(levels, 'Precision against the share accepted'), await reliabilityChart(known))}`,
    noveltyAuroc !== undefined &&
      html`<h3>Novelty</h3>
        ${note(describeNovelty(noveltyAuroc))}`,
  ];
}
