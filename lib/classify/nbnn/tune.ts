import { collect } from '../../core/collect';
import type { Run } from '../run';
import { sampleDescriptors } from '../sample-descriptors';
import type { Settings } from '../settings';
import { argmax, mean, standardDeviation } from '../statistics';
import { hasColour } from '../thumbnail';
import type { TrainingSet } from '../training-set';
import { CANDIDATES, type LocalSettings, withDefaults } from './defaults';
import { type Embedding, fitEmbedding } from './embedding';
import { siftOf } from './images';
import { drawSplit, Validation } from './validation';

const FITTED_DESCRIPTORS = 20_000;
/** No one position weight suits most images, so its default is given up more readily than the others. */
const POSITION_MARGIN = 0.5;
/** Colour gains much where it helps, and costs little where it does not. */
const COLOUR_MARGIN = 0.5;
/** Fewer images can hardly choose a blur. The wide one costs photos little, and spares clutter much. */
const LEAST_FOR_SHARP = 48;

type Candidate = Pick<LocalSettings, 'position' | 'colour' | 'blur'>;

/** A candidate, and for each k its merit on each held-out image. */
interface Trial extends Candidate {
  merits: number[][];
}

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

/** Chooses colour, blur, the position weights and then k, as far as they were not given. */
async function choose(set: TrainingSet, given: Settings, run: Run): Promise<LocalSettings> {
  // Where nothing can be held out, colour is likelier to help than to harm.
  const colour = given.colour ?? set.used.some(({ thumbnail }) => hasColour(thumbnail));
  const triesBlur = given.blur === undefined && !run.describer.features;
  const isFew = triesBlur && set.labels.length > 1 && set.size < LEAST_FOR_SHARP;
  const [blur, otherBlur] = isFew ? (['scaled', 'fixed'] as const) : (['fixed', 'scaled'] as const);
  const settings = withDefaults(
    { blur, ...given, colour },
    set.labels.length,
    !!run.describer.features,
  );
  const colours = settings.colour && given.colour === undefined ? [false, true] : [settings.colour];
  const positions = given.position ? [given.position] : CANDIDATES.position;
  const ks = given.k ? [given.k] : CANDIDATES.k;
  const isOpen = triesBlur || [colours, positions, ks].some(({ length }) => length > 1);
  const split = isOpen ? drawSplit(set, settings.seed) : undefined;
  const validation = split && (await Validation.prepare(set, split, settings, run));
  if (!validation) return settings;
  const reblurred = triesBlur
    ? await Validation.prepare(set, split, { ...settings, blur: otherBlur }, run)
    : undefined;

  let done = 0;
  const total = colours.length + Number(!!reblurred) + positions.length - 1;
  const tryOut = async (candidate: Candidate): Promise<Trial> => {
    const described = candidate.blur === settings.blur ? validation : reblurred!;
    const merits = await described.trial(candidate, ks);
    run.progress('trying settings', ++done, total);
    return { ...candidate, merits };
  };
  // A trial is judged by its first k.
  const bestOf = (trials: Trial[], margin: number): Trial =>
    trials[
      pickWinner(
        trials.map(({ merits }) => merits[0]),
        margin,
      )
    ];
  run.progress('trying settings', done, total);
  // Side by side, one votes on the main thread while another searches.
  const byColour = await collect(
    run.map(colours, (colour) => tryOut({ colour, blur: settings.blur, position: positions[0] })),
  );
  const coloured = bestOf(byColour, COLOUR_MARGIN);
  const first = reblurred
    ? bestOf([coloured, await tryOut({ ...coloured, blur: otherBlur })], 1)
    : coloured;
  const others = await collect(
    run.map(positions.slice(1), (position) => tryOut({ ...first, position })),
  );
  const { merits, ...best } = bestOf([first, ...others], POSITION_MARGIN);
  return { ...settings, ...best, k: ks[pickWinner(merits)] };
}

/** Whether colour helps to tell the classes apart, for a method that has no quick test of its own. */
export async function chooseColour(
  set: TrainingSet,
  { seed, binSizes }: Settings,
  run: Run,
): Promise<boolean> {
  const given = {
    position: CANDIDATES.position[0],
    k: CANDIDATES.k[0],
    blur: 'fixed' as const,
    seed,
    ...(binSizes && { binSizes }),
  };
  return (await choose(set, given, run)).colour;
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
