import type { Run } from '../run';
import { sampleDescriptors } from '../sample-descriptors';
import type { Settings } from '../settings';
import { argmax, mean, standardDeviation } from '../statistics';
import type { TrainingSet } from '../training-set';
import { CANDIDATES, type LocalSettings, withDefaults } from './defaults';
import { type Embedding, fitEmbedding } from './embedding';
import { siftOf } from './images';
import { drawSplit, Validation } from './validation';

const FITTED_DESCRIPTORS = 20_000;
/** No one position weight suits most images, so its default is given up more readily than the others. */
const POSITION_MARGIN = 0.5;

/**
 * Which candidate did best, given each one's merit on every held-out image. The first is the
 * default, and loses only to one that leads by more than `margin` standard errors.
 */
export function pickWinner(merits: readonly (readonly number[])[], margin: number = 1): number {
  const leads = merits.map((own) => {
    const differences = own.map((merit, image) => merit - merits[0][image]);
    return (
      mean(differences) - (margin * standardDeviation(differences)) / Math.sqrt(differences.length)
    );
  });
  return argmax(leads);
}

/** Chooses the position weights, then the normalisation, then k, as far as they were not given. */
async function choose(set: TrainingSet, given: Settings, run: Run): Promise<LocalSettings> {
  const settings = withDefaults(given);
  const positions = given.position ? [given.position] : CANDIDATES.position;
  const others = given.normalize || run.describer.features ? [] : CANDIDATES.normalize.slice(1);
  const ks = given.k ? [given.k] : CANDIDATES.k;
  const isOpen = positions.length > 1 || others.length > 0 || ks.length > 1;
  const split = isOpen ? drawSplit(set, settings.seed) : undefined;
  const validation = split && (await Validation.prepare(set, split, settings, run));
  if (!validation) return settings;

  // Each trial holds the merits of every k, and is judged by those of the first.
  const bestOf = (trials: number[][][], margin?: number): number =>
    pickWinner(
      trials.map(([merits]) => merits),
      margin,
    );
  const byPosition: number[][][] = [];
  run.progress('trying positions', 0, positions.length);
  // Side by side, one votes on the main thread while another searches.
  for await (const merits of run.map(positions, (position) => validation.trial(position, ks))) {
    run.progress('trying positions', byPosition.push(merits), positions.length);
  }
  const position = positions[bestOf(byPosition, POSITION_MARGIN)];

  const byNormalize = [byPosition[positions.indexOf(position)]];
  for (const normalize of others) {
    const other = await Validation.prepare(set, split, { ...settings, normalize }, run);
    byNormalize.push((await other?.trial(position, ks)) ?? byNormalize[0]);
  }
  const best = bestOf(byNormalize);
  const normalize = [settings.normalize, ...others][best];
  return { ...settings, position, normalize, k: ks[pickWinner(byNormalize[best])] };
}

/** Fills in the settings that the caller left open, from the training images, and fits their embedding. */
export async function tune(
  set: TrainingSet,
  given: Settings,
  run: Run,
): Promise<{ settings: LocalSettings; embedding: Embedding }> {
  const settings = await choose(set, given, run);
  const wanted = { seed: settings.seed, size: FITTED_DESCRIPTORS };
  const sample = await sampleDescriptors(set, siftOf(settings, settings.step), wanted, run);
  return { settings, embedding: await fitEmbedding(sample, settings, run) };
}
