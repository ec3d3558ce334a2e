import { NbnnError } from '../core/errors';
import {
  type Assessment,
  type Calibration,
  confidenceOf,
  noveltyOf,
  weighted,
  winnerOf,
} from './calibration';

/** How well an image fits one class. Higher is better. */
export interface Score {
  label: string;
  score: number;
}

/** What a model says of one image. */
export interface Prediction {
  /** The best class, or `null` if the image could not be used. */
  label: string | null;
  /** Every class, best first. Scores compare within one image and method; they are no probabilities. */
  scores: Score[];
  /**
   * From 0 to 1: the chance that the label is right, if the image is of some known class. Like
   * `novelty`, it is missing for an unusable image, and from a model that release 0.1.0 trained.
   */
  confidence?: number;
  /** How unlike the training images this one is. About 5% of images of known classes score above 1. */
  novelty?: number;
  /** Why the image could not be used. */
  error?: NbnnError;
  /** Present if the model was trained on this very picture. */
  inTraining?: true;
}

/** Orders the classes by score. Ties go to the earlier class. */
export function rank(
  raw: Assessment,
  labels: readonly string[],
  calibration?: Calibration,
): Prediction {
  const assessment = weighted(raw, calibration);
  const { scores, unusualness } = assessment;
  const ranked = labels.map((label, number) => ({ label, score: scores[number] }));
  // Only values that no training produces can overflow a score.
  if (ranked.some(({ score }) => Number.isNaN(score))) {
    throw new NbnnError('DAMAGED_FILE', 'The model is damaged: it gives a score that is no number');
  }
  ranked.sort((a, b) => b.score - a.score);
  const calibrated = calibration && {
    confidence: confidenceOf(calibration, winnerOf(assessment), labels.length),
    novelty: noveltyOf(calibration, unusualness),
  };
  return { label: ranked[0].label, ...calibrated, scores: ranked };
}

/** The prediction for an image that could not be used. */
export function unusable(error: NbnnError): Prediction {
  return { label: null, scores: [], error };
}
