import { Random } from '../../../lib/core/random';
import type { Dtype } from '../../../lib/search';

export type Row = number[];

/** Makes rows in loose clusters, with a few strong directions, as real data has. */
export function clustered(dimensions: number, dtype: Dtype = 'float32', seed = 1) {
  const random = new Random(seed);
  const normal = (scale: number) =>
    Array.from({ length: dimensions }, (_, d) => (scale * random.gaussian()) / (1 + d / 6));
  const centres = Array.from({ length: 20 }, () => normal(40));
  const round = (value: number) => {
    if (dtype === 'float32') return Math.fround(value / 16);
    // Never zero, which cosine refuses.
    const byte = Math.max(-128, Math.min(127, Math.round(value))) || 1;
    return dtype === 'int8' ? byte : Math.max(1, byte + 128);
  };
  return (count: number): Row[] =>
    Array.from({ length: count }, () => {
      const centre = centres[random.below(centres.length)];
      return normal(25).map((noise, d) => round(centre[d] + noise));
    });
}

/** Topics in which every dimension counts, and few are far from 0. */
export function sparse(count: number) {
  const random = new Random(count);
  const value = (chance: Random) => (chance.next() < 0.1 ? chance.gaussian() : 0);
  return range(count).map(() => {
    const topic = new Random(random.below(400));
    return range(256).map(() => Math.fround(value(topic) + 0.5 * value(random)));
  });
}

export const range = (count: number, first = 0) =>
  Array.from({ length: count }, (_, i) => first + i);
