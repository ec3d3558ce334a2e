import { methodNamed } from '../classify/methods';
import {
  checkSettings,
  QUERY_SETTING_NAMES,
  SETTING_NAMES,
  type SettingName,
  SETTINGS,
  type Settings,
} from '../classify/settings';
import { groupBy } from '../classify/statistics';
import type { TrainOptions } from '../classify/train';
import { NbnnError } from '../core/errors';
import { checkInteger, checkOptions, invalid } from '../core/validate';

const MAX_POINTS = 10_000;

/** One value of each thing that a sweep varies. */
export type SweepValues = Settings & { classes?: number };

/** What a sweep can vary: any setting, or the number of `classes`. */
export type SweepName = keyof SweepValues;

/** The values to try. Every combination is run, and the first name is the axis of the plots. */
export type Variations = { [Name in SweepName]?: readonly Required<SweepValues>[Name][] };

/** The names that a sweep can vary. */
export const SWEEP_NAMES: readonly SweepName[] = [...SETTING_NAMES, 'classes'];

/** One model to train, and the points to measure on it. */
export interface Training {
  options: TrainOptions & { method: string };
  classes: number | undefined;
  points: { values: SweepValues; query: Settings }[];
}

function checkValues(name: SweepName, values: unknown): unknown[] {
  if (!Array.isArray(values) || values.length === 0)
    throw invalid(name, 'a list of values', values);
  const checked = values.map((value: unknown) =>
    name === 'classes' ? checkInteger(name, value, 2) : SETTINGS[name].check(name, value),
  );
  return [...new Map(checked.map((value) => [String(value), value])).values()];
}

function combinations(vary: Variations): SweepValues[] {
  const names = Object.keys(checkOptions('vary', vary, SWEEP_NAMES)) as SweepName[];
  if (names.length === 0) throw invalid('vary', 'a setting and its values', vary);
  const lists = names.map((name) => checkValues(name, vary[name]));
  const count = lists.reduce((product, values) => product * values.length, 1);
  if (count > MAX_POINTS) {
    throw new NbnnError(
      'LIMIT_EXCEEDED',
      `The sweep has ${count} points; the limit is ${MAX_POINTS}`,
    );
  }
  // The first name changes fastest, so that one curve is finished before the next.
  return names.reduce<SweepValues[]>(
    (partial, name, at) =>
      lists[at].flatMap((value) => partial.map((rest) => ({ ...rest, [name]: value }))),
    [{}],
  );
}

/** Checks a whole sweep, and groups its points by the model that they can share. */
export function planSweep(candidates: readonly TrainOptions[], vary: Variations): Training[] {
  const grid = combinations(vary);
  const read = new Set<SweepName>(['method', 'seed', 'classes']);
  const points = candidates.flatMap((candidate, number) =>
    grid.map((values) => {
      const method = methodNamed(values.method ?? candidate.method, candidate.features);
      for (const name of method.settings) read.add(name);
      const among = (names: readonly SettingName[]): Settings => checkSettings(values, names);
      const query = among(method.settings.filter((name) => QUERY_SETTING_NAMES.includes(name)));
      const fixed = {
        ...among(['seed', ...method.settings.filter((name) => !(name in query))]),
        method: method.name,
      };
      const key = JSON.stringify([number, fixed, values.classes]);
      return { key, options: { ...candidate, ...fixed }, values, query };
    }),
  );
  const unread = (Object.keys(vary) as SweepName[]).find((name) => !read.has(name));
  if (unread) {
    const methods = [...new Set(points.map(({ options }) => options.method))].join(', ');
    throw invalid(`a sweep of ${methods}`, `one of ${[...read].join(', ')}`, unread);
  }
  return [...groupBy(points, ({ key }) => key).values()].map((group) => ({
    options: group[0].options,
    classes: group[0].values.classes,
    points: group,
  }));
}
