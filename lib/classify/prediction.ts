import { NbnnError } from '../core/errors';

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
  /** Why the image could not be used. */
  error?: NbnnError;
  /** Present if the model was trained on this very picture. */
  inTraining?: true;
}

/** Orders the classes by score. Ties go to the earlier class. */
export function rank(scores: ArrayLike<number>, labels: readonly string[]): Prediction {
  const ranked = labels.map((label, number) => ({ label, score: scores[number] }));
  // Only values that no training produces can overflow a score.
  if (ranked.some(({ score }) => Number.isNaN(score))) {
    throw new NbnnError('DAMAGED_FILE', 'The model is damaged: it gives a score that is no number');
  }
  ranked.sort((a, b) => b.score - a.score);
  return { label: ranked[0].label, scores: ranked };
}

/** The prediction for an image that could not be used. */
export function unusable(error: NbnnError): Prediction {
  return { label: null, scores: [], error };
}
