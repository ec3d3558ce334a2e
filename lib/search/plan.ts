// When an index reorganises, and into what.
import type { Config } from './config';
import { STRUCTURES } from './structures';
import type { StructureSettings, StructureType } from './types';

export interface Plan extends StructureSettings {
  type: StructureType;
}

/** The `reach` that meets the recall at k = 10 and at k = 100. `null` is an exact search. */
export type Calibration = readonly [number | null, number | null];

export const EXACT: Calibration = [null, null];

/** What `tune` chose, and for how many vectors. */
export interface Tuning {
  plan: Plan;
  size: number;
  /** From the caller's own queries, which later calibrations do not have. */
  leastReach?: Calibration;
}

/** How the slots are organised. The counts are numbers of slots. */
export interface Organization {
  plan: Plan;
  /** At the last build. */
  built: number;
  /** In the structure. The rest are the tail, which every search scans. */
  organized: number;
  calibration: Calibration;
  calibrated: number;
  tuning?: Tuning;
}

export type Action = 'append' | 'merge' | 'rebuild';

const LEAST_BUILT = 64;
const LEAST_TAIL = 256;
/** A merge copies the structure, so it must wait for a share of it, to keep adding linear. */
const TAIL_SHARE = 1 / 200;
const REMOVED_SHARE = 1 / 5;
const RECALIBRATION_GROWTH = 1.25;
const TUNING_GROWTH = 4;
/** Up to here, lists are faster than a graph even for one query. */
const MOST_DIMENSIONS_FOR_LISTS = 32;

/** Up to this many vectors, a scan is about as fast as anything else. */
export function exactLimit({ dimensions }: Config): number {
  return Math.min(20_000, Math.max(2048, Math.floor(2 ** 21 / dimensions)));
}

export function planOf(
  config: Config,
  type: StructureType,
  size: number,
  own?: StructureSettings,
): Plan {
  return { type, ...STRUCTURES[type].settings(size, { ...config, ...own }) };
}

/** A tuning holds until the data has outgrown it. */
export function tuningFor(size: number, tuning: Tuning | undefined): Tuning | undefined {
  return tuning && size <= TUNING_GROWTH * tuning.size ? tuning : undefined;
}

export function choosePlan(config: Config, size: number, tuning?: Tuning): Plan {
  if (tuning) return planOf(config, tuning.plan.type, size, tuning.plan);
  if (config.type !== 'auto') return planOf(config, config.type, size);
  if (size <= exactLimit(config) || config.recall === 1) return { type: 'flat' };
  const walks = config.optimizeFor === 'latency' && config.dimensions > MOST_DIMENSIONS_FOR_LISTS;
  return planOf(config, walks ? 'graph' : 'ivf', size);
}

/** What `auto` tries next if a structure is no faster than a scan, as with noise in many dimensions. */
export function fallbackPlan(
  config: Config,
  { plan, built, calibration }: Organization,
): Plan | undefined {
  const gains = config.checks !== undefined || calibration[0] !== null;
  if (gains || config.type !== 'auto' || plan.type === 'flat') return undefined;
  return planOf(config, plan.type === 'graph' ? 'ivf' : 'flat', built);
}

export function unorganized(config: Config): Organization {
  return { plan: choosePlan(config, 0), built: 0, organized: 0, calibration: EXACT, calibrated: 0 };
}

/** What a write must do that leaves `slots` slots, of which `removed` hold no vector. */
export function chooseAction(
  config: Config,
  { plan, built, organized, tuning }: Organization,
  slots: number,
  removed: number,
): Action {
  if (removed === slots || removed > Math.max(LEAST_BUILT / 4, REMOVED_SHARE * slots))
    return 'rebuild';
  if (slots >= Math.max(LEAST_BUILT, 2 * built)) return 'rebuild';
  const outgrewScan =
    built <= exactLimit(config) && plan.type !== choosePlan(config, slots - removed, tuning).type;
  // Building is cheaper for each vector than merging is.
  if (outgrewScan || slots - organized > Math.max(2 * LEAST_TAIL, organized / 2)) return 'rebuild';
  return slots - organized > Math.max(LEAST_TAIL, TAIL_SHARE * organized) ? 'merge' : 'append';
}

export function needsCalibration({ calibrated }: Organization, slots: number): boolean {
  return slots >= RECALIBRATION_GROWTH * calibrated;
}
