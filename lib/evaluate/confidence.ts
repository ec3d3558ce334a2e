import { groupBy, sum } from '../classify/statistics';
import type { Outcome } from './evaluate';

/** The precision at which the accepted share is reported. */
export const TARGET_PRECISION = 0.95;

/** Predictions of one confidence: how many there are, and how many are right. */
export interface ConfidenceLevel {
  confidence: number;
  count: number;
  right: number;
}

/** What comes of accepting only the predictions of at least some confidence. */
export interface Acceptance {
  minConfidence: number;
  /** The accepted share of the images. */
  share: number;
  /** The right share of the accepted ones. */
  precision: number;
}

/** Outcomes by their confidence. Those of an older model have none. */
export function levelsOf(outcomes: readonly Outcome[]): ConfidenceLevel[] {
  return [...groupBy(outcomes, ({ confidence }) => confidence)].flatMap(([confidence, members]) => {
    const right = members.filter(({ label, predicted }) => label === predicted).length;
    return confidence === undefined ? [] : { confidence, count: members.length, right };
  });
}

/** The risk-coverage curve: each confidence as a threshold, the highest first. */
export function acceptanceCurve(levels: readonly ConfidenceLevel[]): Acceptance[] {
  const total = sum(levels.map(({ count }) => count));
  let [accepted, right] = [0, 0];
  return levels
    .toSorted((a, b) => b.confidence - a.confidence)
    .map((level) => {
      accepted += level.count;
      right += level.right;
      return {
        minConfidence: level.confidence,
        share: accepted / total,
        precision: right / accepted,
      };
    });
}

/** The most that can be accepted at {@link TARGET_PRECISION}, if anything can. */
export function mostAccepted(levels: readonly ConfidenceLevel[]): Acceptance | undefined {
  return acceptanceCurve(levels).findLast(({ precision }) => precision >= TARGET_PRECISION);
}

/** The chance that an image of an untrained class has a higher novelty than one of a known class. */
export function noveltyAuroc(
  outcomes: readonly Outcome[],
  untrained: readonly string[],
): number | undefined {
  const unknown = new Set(untrained);
  const ties = [...groupBy(outcomes, ({ novelty }) => novelty)].flatMap(([novelty, members]) =>
    novelty === undefined ? [] : { novelty, members },
  );
  let [knownBelow, unknownCount, wins] = [0, 0, 0];
  for (const { members } of ties.sort((a, b) => a.novelty - b.novelty)) {
    const unknownHere = members.filter(({ label }) => unknown.has(label)).length;
    const knownHere = members.length - unknownHere;
    wins += unknownHere * (knownBelow + knownHere / 2);
    knownBelow += knownHere;
    unknownCount += unknownHere;
  }
  return knownBelow > 0 && unknownCount > 0 ? wins / (knownBelow * unknownCount) : undefined;
}
