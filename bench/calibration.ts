import { groupBy, sum } from '../lib/classify/statistics';
import type { Evaluation } from '../lib/evaluate';

const CONFIDENCE_BINS = 10;

/** The mean gap between confidence and accuracy, over bins of equal width. */
export function calibrationError({ outcomes }: Evaluation): number {
  const bins = groupBy(outcomes, ({ confidence = 0 }) => Math.ceil(CONFIDENCE_BINS * confidence));
  const gaps = Array.from(bins.values(), (bin) =>
    sum(
      bin.map(({ label, predicted, confidence = 0 }) => confidence - Number(label === predicted)),
    ),
  );
  return sum(gaps.map(Math.abs)) / outcomes.length;
}
