import { NbnnError } from '../core/errors';
import { checkBoolean, checkInteger, checkNumber, checkOneOf, invalid } from '../core/validate';
import { native, type NativeSiftSettings, runJob } from '../native';
import { IMAGE_LIMITS } from './limits';
import { isFlat } from './pixels';
import { projectedDimensions, type ProjectedValues, type Projection } from './project';
import type { Descriptors, Pixels } from './types';

/** The length of a SIFT descriptor. */
export const SIFT_DIMENSIONS = 128;

/** A picture is faint if less than this share of its patches pass the threshold. */
const FAINT_SHARE = 0.01;
/** The factors by which the threshold of a faint picture is lowered, in turn. */
const FAINT_FACTORS = [1 / 16, 1 / 256, 1 / 65536];

/** The values of a patch's colour: two for each quarter. */
export const COLOUR_DIMENSIONS = 8;

/** Grey pixels. With `colours`, an RGB copy of any size, each descriptor is followed by its colour. */
export interface SiftImage extends Pixels {
  colours?: Pixels;
}

/** Where dense SIFT samples an image, and how it normalises. */
export interface SiftSettings {
  /** Pixels between patches: one step for all bin sizes, or one for each. */
  step: number | readonly number[];
  /** A patch is 4 × 4 bins of this many pixels a side. Each size has its own grid. */
  binSizes: readonly number[];
  /** Patches of less contrast are dropped. Default: 2/255. */
  threshold?: number;
  /** Whether `threshold` holds for a faint picture too, which may then have no patches. */
  strict?: boolean;
  /** `l2` is plain SIFT (the default), and `root` is RootSIFT. */
  normalize?: 'l2' | 'root';
  /** Appends the descriptors of the image's mirror image. Default: false. */
  mirror?: boolean;
  /** The deviation of the Gaussian window over a patch, in bins. Default: 2. */
  windowSize?: number;
  /** The deviation of the blur before the gradient, in pixels. Default: a sixth of the bin size. */
  blur?: number;
}

/** Descriptors, and the patches that they describe. */
export interface SiftDescriptors<Values = Uint8Array> extends Descriptors<Values> {
  /** Each patch's centre and bin size as x, y and size, in pixels of the scaled image. */
  frames: Float32Array;
}

/** The shortest side of an image that holds a patch of every size. */
export function siftMinSize(binSizes: readonly number[]): number {
  return 3 * Math.max(...checkBinSizes(binSizes)) + 1;
}

/**
 * Dense SIFT of a grey image, on one thread off the event loop. A descriptor is a unit vector times
 * 512, as bytes. A projection is applied on the way, which is faster than `project` afterwards.
 */
export function describe(grey: SiftImage, settings: SiftSettings): Promise<SiftDescriptors>;
export function describe<Output extends keyof ProjectedValues>(
  grey: SiftImage,
  settings: SiftSettings,
  projection: Projection<Output> | undefined,
): Promise<SiftDescriptors<ProjectedValues[Output]>>;
export async function describe(
  grey: SiftImage,
  settings: SiftSettings,
  projection?: Projection,
): Promise<SiftDescriptors<ProjectedValues[keyof ProjectedValues]>> {
  const checked = checkSettings(settings);
  const fewest = FAINT_SHARE * checkPatchCount(grey, checked);
  const describeAt = (factor: number): ReturnType<ReturnType<typeof native>['describeImage']> =>
    runJob({ threads: 1 }, (job) => {
      const lowered = { ...checked, threshold: factor * checked.threshold };
      return native().describeImage(grey, lowered, projection, job);
    });
  let found = await describeAt(1);
  for (const factor of settings.strict ? [] : FAINT_FACTORS) {
    if (found.frames.length / 3 >= fewest || isFlat(grey)) break;
    found = await describeAt(factor);
  }
  const dimensions = projection
    ? projectedDimensions(projection)
    : SIFT_DIMENSIONS + (grey.colours ? COLOUR_DIMENSIONS : 0);
  return { count: found.frames.length / 3, dimensions, ...found };
}

function checkBinSizes(binSizes: readonly number[]): number[] {
  if (!Array.isArray(binSizes) || binSizes.length < 1 || binSizes.length > IMAGE_LIMITS.binSizes) {
    throw invalid('binSizes', `an array of 1 to ${IMAGE_LIMITS.binSizes} sizes`, binSizes);
  }
  return Array.from(binSizes, (size) => checkInteger('a bin size', size, 1, IMAGE_LIMITS.binSize));
}

function checkSettings(settings: SiftSettings): NativeSiftSettings {
  const { step, threshold = 2 / 255, normalize = 'l2', mirror = false, windowSize = 2 } = settings;
  const binSizes = checkBinSizes(settings.binSizes);
  const steps: unknown[] = Array.isArray(step) ? step : binSizes.map(() => step);
  if (steps.length !== binSizes.length) {
    throw invalid('step', `one step, or one for each of ${binSizes.length} bin sizes`, step);
  }
  return {
    binSizes: Uint32Array.from(binSizes),
    steps: Uint32Array.from(steps, (each) => checkInteger('step', each, 1, IMAGE_LIMITS.maxSize)),
    threshold: checkNumber('threshold', threshold, 0, 1),
    windowSize: checkNumber('windowSize', windowSize, 0.5, 100),
    blur: settings.blur === undefined ? 0 : checkNumber('blur', settings.blur, 0.1, 100),
    root: checkOneOf('normalize', normalize, ['l2', 'root']) === 'root',
    mirror: checkBoolean('mirror', mirror),
  };
}

/** About how many patches the grids have. */
function checkPatchCount({ width, height }: Pixels, { steps, mirror }: NativeSiftSettings): number {
  const perView = steps.reduce((sum, step) => sum + (width * height) / step ** 2, 0);
  const patches = Math.round(mirror ? 2 * perView : perView);
  if (patches <= IMAGE_LIMITS.patches) return patches;
  throw new NbnnError(
    'LIMIT_EXCEEDED',
    `An image of ${width}x${height} pixels has about ${patches} patches at step ${steps.join(',')}` +
      `, and the limit is ${IMAGE_LIMITS.patches}. Raise step or lower maxSize`,
  );
}
