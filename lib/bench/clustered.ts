import { NbnnError } from '../core/errors';
import { Random } from '../core/random';
import { checkInteger } from '../core/validate';
import { MAX_DIMENSIONS } from '../search/internal';
import type { Rows } from './rows';

const CLUSTERS = 64;
const INTRINSIC_DIMENSIONS = 16;
const NOISE = 0.1;
const MAX_VALUES = 2 ** 30;

/** Like embeddings, each cluster spreads along a few directions of its own, with some noise. */
export function clusteredRows(count: number, dimensions: number, seed: number): Rows {
  if (count * checkInteger('dimensions', dimensions, 1, MAX_DIMENSIONS) > MAX_VALUES) {
    const asked = `${count} vectors of ${dimensions} values`;
    throw new NbnnError('LIMIT_EXCEEDED', `${asked} are more than 4 GiB of clustered data`);
  }
  const random = new Random(seed);
  const gaussians = (): Float32Array =>
    Float32Array.from({ length: dimensions }, () => random.gaussian());
  const clusters = Array.from({ length: CLUSTERS }, () => ({
    centre: gaussians(),
    directions: Array.from({ length: INTRINSIC_DIMENSIONS }, gaussians),
  }));
  const values = new Float32Array(count * dimensions);
  for (let start = 0; start < values.length; start += dimensions) {
    const { centre, directions } = clusters[random.below(CLUSTERS)];
    for (let i = 0; i < dimensions; i++) values[start + i] = centre[i] + NOISE * random.gaussian();
    for (const direction of directions) {
      const step = random.gaussian() / Math.sqrt(INTRINSIC_DIMENSIONS);
      for (let i = 0; i < dimensions; i++) values[start + i] += step * direction[i];
    }
  }
  return { values, dimensions };
}
