// The textbook formulas in doubles, which the native code is held against.
import { Random } from '../../../lib/core/random';
import type { Mixture } from '../../../lib/classify/baselines/encodings/mixture';

export const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
export const dot = (a: number[], b: number[]) => sum(a.map((value, i) => value * b[i]));

export function rowsOf(values: ArrayLike<number>, dimensions: number): number[][] {
  const all = Array.from(values);
  return Array.from({ length: all.length / dimensions }, (_, i) =>
    all.slice(i * dimensions, (i + 1) * dimensions),
  );
}

export function largestDifference(a: ArrayLike<number>, b: ArrayLike<number>): number {
  if (a.length !== b.length) return Infinity;
  return Array.from(a).reduce((most, value, i) => Math.max(most, Math.abs(value - b[i])), 0);
}

export const gaussians = (length: number, random: Random) =>
  Float32Array.from({ length }, () => random.gaussian());

export function randomMixture(size: number, dimensions: number, random: Random): Mixture {
  const weights = Array.from({ length: size }, () => 0.2 + random.next());
  return {
    weights: Float32Array.from(weights, (weight) => weight / sum(weights)),
    means: gaussians(size * dimensions, random).map((value) => value / 2),
    variances: Float32Array.from({ length: size * dimensions }, () => 0.7 + random.next()),
  };
}

export function posteriors({ weights, means, variances }: Mixture, point: number[]) {
  const logs = Array.from(weights, (weight, k) => {
    const terms = point.map((x, d) => {
      const i = k * point.length + d;
      return Math.log(2 * Math.PI * variances[i]) + (x - means[i]) ** 2 / variances[i];
    });
    return Math.log(weight) - sum(terms) / 2;
  });
  const peak = Math.max(...logs);
  const logLikelihood = peak + Math.log(sum(logs.map((log) => Math.exp(log - peak))));
  return { logLikelihood, shares: logs.map((log) => Math.exp(log - logLikelihood)) };
}

/** All u, then all v, before any normalising. */
export function fisherGradient(mixture: Mixture, points: number[][]): number[] {
  const { weights, means, variances } = mixture;
  const gradient = Array<number>(2 * means.length).fill(0);
  for (const point of points) {
    posteriors(mixture, point).shares.forEach((q, k) => {
      for (let d = 0, i = k * point.length; q > 1e-4 && d < point.length; d++, i++) {
        const z = (point[d] - means[i]) / Math.sqrt(variances[i]);
        gradient[i] += (q * z) / (points.length * Math.sqrt(weights[k]));
        gradient[means.length + i] +=
          (q * (z * z - 1)) / (points.length * Math.sqrt(2 * weights[k]));
      }
    });
  }
  return gradient;
}
