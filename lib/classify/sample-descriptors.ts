import { isUint8Array } from 'node:util/types';
import { NbnnError } from '../core/errors';
import { Random } from '../core/random';
import { SIFT_DIMENSIONS } from '../images/describe';
import type { Descriptors } from '../images/types';
import type { Description } from './describer';
import type { Picture } from './picture';
import type { Run } from './run';
import { sum } from './statistics';
import type { TrainingSet } from './training-set';

/** SIFT comes as bytes, and a caller's features as floats. */
export type AnyDescriptors = Descriptors<Uint8Array | Float32Array>;

/** A sample takes about this many descriptors from each image. */
const PER_IMAGE = 267;
/** Neighbouring patches are much alike, so the sample comes from a coarser grid. */
const SAMPLE_STEP = 12;

/** About `size` SIFT descriptors of the training images, or as many values of the caller's features. */
export function sampleDescriptors(
  set: TrainingSet,
  sift: Description,
  { seed, size }: { seed: number; size: number },
  run: Run,
): Promise<AnyDescriptors> {
  return run.cache.get(['sample', set.key, sift, seed, size], async () => {
    const order = new Random(seed).shuffled(set.classes.keys());
    const enough = Math.ceil(size / PER_IMAGE);
    const images = Math.min(enough, order.length);
    const step = images < enough ? sift.step : Math.max(...[sift.step].flat(), SAMPLE_STEP);

    const draw = async (picture: Picture, index: number): Promise<AnyDescriptors | undefined> => {
      const coarse = await run.describer.describe(picture, { ...sift, step });
      // Only the real grid may decide that an image is blank.
      const found = coarse.count > 0 ? coarse : await run.describer.describe(picture, sift);
      if (found.count === 0) return undefined;
      const share = Math.ceil((size * SIFT_DIMENSIONS) / images / found.dimensions);
      const rows = new Random(seed, index + 1).shuffled(Array(found.count).keys());
      return gather([{ from: found, rows: rows.slice(0, share) }]);
    };

    const parts: AnyDescriptors[] = [];
    // Where some images are blank, later ones stand in for them.
    for (let next = 0; parts.length < images && next < order.length;) {
      const subset = order.slice(next, (next += images - parts.length));
      for await (const { value } of set.map('sampling descriptors', draw, subset))
        parts.push(value);
    }
    if (parts.length === 0)
      throw new NbnnError('NO_DESCRIPTORS', 'No training image has descriptors');
    return gather(parts.map((from) => ({ from, rows: [...Array(from.count).keys()] })));
  });
}

/** The chosen rows of several images, one after another. */
export function gather(picks: { from: AnyDescriptors; rows: number[] }[]): AnyDescriptors {
  const { dimensions, descriptors: example } = picks[0].from;
  const count = sum(picks.map(({ rows }) => rows.length));
  const descriptors = new (isUint8Array(example) ? Uint8Array : Float32Array)(count * dimensions);
  const positions = new Float32Array(2 * count);
  let next = 0;
  for (const { from, rows } of picks) {
    for (const row of rows) {
      descriptors.set(
        from.descriptors.subarray(row * dimensions, (row + 1) * dimensions),
        next * dimensions,
      );
      positions.set(from.positions.subarray(2 * row, 2 * row + 2), 2 * next++);
    }
  }
  return { count, dimensions, descriptors, positions };
}
