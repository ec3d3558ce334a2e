// Dense SIFT beside VLFeat's flat window: the same pixels and settings, on one thread.
import { decodeImage } from '../../lib/images/decode';
import { describe } from '../../lib/images/describe';
import { listImages } from '../../lib/images/folder';
import type { Pixels } from '../../lib/images/types';
import { dataFolder } from '../cache';
import { publish } from '../figures';
import { PATCH_FLOATS, type Settings, timeVlfeat, vlfeatPatches } from './vlfeat';

const SETTINGS: Settings[] = [
  { step: 3, binSizes: [4, 6, 9] },
  { step: 6, binSizes: [6, 10, 16] },
  { step: 8, binSizes: [4] },
];
const IMAGES = 20;
const REPEATS = 2;
// Starting a process makes this one fault its memory in again, so each side has several passes.
const PASSES = 3;
const THRESHOLD = 2 / 255;

/** The largest difference in a component, over the patches that VLFeat puts above the threshold. */
async function largestDifference(grey: Pixels, settings: Settings): Promise<number> {
  const theirs = await vlfeatPatches(grey, settings);
  const { count, frames, descriptors } = await describe(grey, { ...settings, threshold: 0 });
  if (count * PATCH_FLOATS !== theirs.length) throw new Error('The counts of patches differ');
  let largest = 0;
  for (let i = 0; i < count; i++) {
    const patch = theirs.subarray(i * PATCH_FLOATS);
    if ([0, 1, 2].some((j) => patch[j] !== frames[3 * i + j])) throw new Error('The grids differ');
    if (patch[3] < THRESHOLD) continue;
    for (let j = 0; j < 128; j++) {
      // Bytes end at 255 in vl_phow too.
      const wanted = Math.min(patch[4 + j], 255 / 512);
      largest = Math.max(largest, Math.abs(descriptors[128 * i + j] / 512 - wanted));
    }
  }
  return largest;
}

/** With no threshold, so that both sides describe every patch. */
async function timeOurs(images: Pixels[], settings: Settings): Promise<number> {
  const start = performance.now();
  for (const grey of images) await describe(grey, { ...settings, threshold: 0 });
  return (performance.now() - start) / 1000;
}

async function compare(images: Pixels[]): Promise<void> {
  const perImage = (seconds: number): string => ((1000 * seconds) / images.length).toFixed(2);
  const rows = [['Step', 'Bin sizes', 'VLFeat, ms', 'nbnn, ms', 'Ratio', 'Largest difference']];
  for (const settings of SETTINGS) {
    let [ours, theirs, difference] = [Infinity, Infinity, 0];
    for (const grey of images) {
      difference = Math.max(difference, await largestDifference(grey, settings));
    }
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      theirs = Math.min(theirs, await timeVlfeat(images, settings, PASSES));
      for (let pass = 0; pass < PASSES; pass++) {
        ours = Math.min(ours, await timeOurs(images, settings));
      }
    }
    rows.push([
      `${settings.step}`,
      settings.binSizes.join(', '),
      perImage(theirs),
      perImage(ours),
      `${(theirs / ours).toFixed(1)}×`,
      difference.toFixed(4),
    ]);
  }
  publish({
    page: 'benchmarks-images',
    title: 'Dense SIFT beside VLFeat',
    command: 'npm run bench -- dense-sift',
    method: `The time for an image on one thread, beside VLFeat's flat window. Both sides blur and describe every patch
      of the same ${IMAGES} decoded images of Caltech-101, at most 300 pixels a side, and count by their fastest of
      ${REPEATS * PASSES} passes. The difference is that of a component of a unit descriptor above the contrast threshold, where one
      step of a byte is 0.002. The lead is smaller for a large bin whose size shares no factor with the step.`,
    results: [rows],
  });
}

async function main(): Promise<void> {
  const all = [...(await listImages([dataFolder('caltech101')]))];
  const images = await Promise.all(
    Array.from({ length: IMAGES }, (_, i) =>
      decodeImage(all[Math.floor((i * all.length) / IMAGES)], { colour: 'grey', maxSize: 300 }),
    ),
  );
  await compare(images);
}

void main();
