import { checkOptions } from '../core/validate';
import { decodeImage } from './decode';
import { describe, type SiftDescriptors, siftMinSize, type SiftSettings } from './describe';
import type { ImageSource } from './types';

/** Options of {@link denseSift}. `step` defaults to 3, and `binSizes` to 4, 6 and 9. */
export interface DenseSiftOptions extends Partial<Omit<SiftSettings, 'strict'>> {
  /** Larger images are first scaled down to this longest side, in pixels. Default: 300. */
  maxSize?: number;
}

/** The result of {@link denseSift}. Each descriptor is 128 bytes: a unit vector times 512. */
export interface DenseSift extends SiftDescriptors {
  /** The width of the scaled image, which `frames` refer to. */
  width: number;
  /** The height of the scaled image. */
  height: number;
}

const OPTIONS = [
  'step',
  'binSizes',
  'maxSize',
  'threshold',
  'normalize',
  'mirror',
  'windowSize',
  'blur',
];

/**
 * SIFT descriptors on a regular grid, ordered by bin size, then row, then column. Patches with
 * almost no contrast are dropped, so a blank image has none. For a faint picture the default
 * threshold is lowered.
 */
export async function denseSift(
  image: ImageSource,
  options: DenseSiftOptions = {},
): Promise<DenseSift> {
  const {
    maxSize = 300,
    step = 3,
    binSizes = [4, 6, 9],
  } = checkOptions('options', options, OPTIONS);
  const grey = await decodeImage(image, {
    colour: 'grey',
    maxSize,
    minSize: siftMinSize(binSizes),
  });
  const strict = options.threshold !== undefined;
  const found = await describe(grey, { ...options, step, binSizes, strict });
  return { ...found, width: grey.width, height: grey.height };
}
