import type { CallOptions } from '../classify/run';
import { flagOf } from '../classify/settings';
import { train, type TrainOptions } from '../classify/train';
import { Workspace } from '../classify/workspace';
import { Random } from '../core/random';
import { timed } from '../core/timed';
import { checkInteger, invalid } from '../core/validate';
import { type MethodResult, summarise, type Trial } from './compare';
import { evaluate } from './evaluate';
import type { Split } from './splits';
import { takeClasses } from './sweep-classes';
import {
  planSweep,
  type SweepName,
  type SweepValues,
  type Training,
  type Variations,
} from './sweep-plan';

export type { SweepName, SweepValues, Variations } from './sweep-plan';

/** One method at one combination of values, over all splits. */
export interface SweepPoint extends MethodResult {
  values: SweepValues;
}

/** Options of {@link sweep}. */
export interface SweepOptions extends CallOptions {
  /** Tests on a seeded sample of this many images, for curves that would be slow on all. */
  testSample?: number;
}

/** The sweeps that are about speed. */
const TIMED: readonly SweepName[] = ['checks', 'classes', 'index', 'trees'];

/** Whether every point is timed from the test files to the labels, with nothing shared. */
export function isTimed(names: readonly string[]): boolean {
  return TIMED.some((name) => names.includes(name));
}

/** How to read the times of a sweep over these names. */
export function timingNote(names: readonly string[]): string {
  return isTimed(names)
    ? 'Testing is timed from the image files to the labels.'
    : 'Work that points share, such as descriptors, is timed with the first that needs it.';
}

/** A name as the command line spells it. */
export function sweepFlag(name: SweepName): string {
  return name === 'classes' ? name : flagOf(name);
}

/** Values as `k=5 words=200`. */
export function describeValues(values: SweepValues): string {
  const entries = Object.entries(values) as [SweepName, unknown][];
  return entries.map(([name, value]) => `${sweepFlag(name)}=${[value].flat().join('/')}`).join(' ');
}

/** Trains one model on one split, and gives a trial for each of its points. */
async function measure(
  { options, classes, points }: Training,
  whole: Split,
  vary: Variations,
  { testSample, onProgress, onWarning, signal, workspace }: SweepOptions,
): Promise<Trial[]> {
  const seed = options.seed ?? 0;
  const subset = classes
    ? takeClasses(whole, classes, Math.max(...(vary.classes ?? [])), seed)
    : undefined;
  const split = { ...(subset?.split ?? whole) };
  if (testSample) split.test = new Random(seed).shuffled(split.test).slice(0, testSample);
  const call = (values: SweepValues): CallOptions => ({
    signal,
    workspace,
    onWarning,
    onProgress: (progress) =>
      onProgress?.({
        ...progress,
        phase: `${options.method} ${describeValues(values)}: ${progress.phase}`,
      }),
  });

  const { result: model, seconds: trainSeconds } = await timed(() =>
    train(split.train, { ...options, ...call(points[0].values) }),
  );
  try {
    const alone = isTimed(Object.keys(vary)) && { workspace: undefined };
    // The first point must not pay for compiling the code that all of them run.
    if (alone)
      await model.with(points[0].query).predict(split.test.slice(0, 1).map(({ image }) => image));
    // A method that ignores the varied setting is measured once, and drawn as a level line.
    const measured = new Map<string, Trial>();
    for (const { values, query } of points) {
      if (measured.has(JSON.stringify(query))) continue;
      const view = model.with(query);
      const { result: evaluation, seconds: predict } = await timed(() =>
        evaluate(subset?.inOwnLabels(view) ?? view, split.test, { ...call(values), ...alone }),
      );
      const seconds = { train: trainSeconds, predict };
      const trial = {
        split,
        settings: view.settings,
        skippedInTraining: model.skipped,
        evaluation,
        seconds,
      };
      measured.set(JSON.stringify(query), trial);
    }
    return points.flatMap(({ query }) => measured.get(JSON.stringify(query)) ?? []);
  } finally {
    model.dispose();
  }
}

/**
 * Measures each candidate at every combination of the values in `vary`, and yields the points as
 * they are done. Points share descriptors and vocabularies, and those that differ only in
 * query-time settings share one trained model.
 */
export async function* sweep(
  splits: readonly Split[],
  candidates: readonly TrainOptions[],
  vary: Variations,
  options: SweepOptions = {},
): AsyncGenerator<SweepPoint> {
  if (!splits?.length) throw invalid('splits', 'at least one split', splits);
  if (!candidates?.length) throw invalid('candidates', 'at least one set of options', candidates);
  if (options.testSample !== undefined) checkInteger('testSample', options.testSample, 1);
  const plan = planSweep(candidates, vary);
  // Too few images for the largest number of classes should not be found out last.
  const most = Math.max(...(vary.classes ?? []));
  if (vary.classes) for (const split of splits) takeClasses(split, most, most, 0);

  const shared = { ...options, workspace: options.workspace ?? new Workspace() };
  for (const training of plan) {
    const bySplit: Trial[][] = [];
    for (const split of splits) bySplit.push(await measure(training, split, vary, shared));
    for (const [at, { values }] of training.points.entries()) {
      yield {
        ...summarise(
          training.options.method,
          bySplit.map((trials) => trials[at]),
        ),
        values,
      };
    }
  }
}
