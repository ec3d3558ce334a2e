// An index as the metadata and sections of a container. Sections take a prefix, so that a model's
// file can hold several indexes.
import type { Steps } from '../core/steps';
import { checkInteger, checkNumber, checkOneOf, invalid } from '../core/validate';
import { native, type Region } from '../native';
import type { Container, Contents } from '../storage';
import { checkSettings, type Config, MAX_VECTORS, resolveConfig, STRUCTURE_TYPES } from './config';
import { exportIds, importIds, type StoredIds } from './id-file';
import type { Calibration, Organization, Plan } from './plan';
import { SlotMask } from './slot-mask';
import type { State } from './state';

interface StoredIndex {
  options: Omit<Config, 'threads'>;
  nextId: number;
  ids: StoredIds;
  organization: Organization;
}

/** The caller releases the result. */
export function* exportState(state: State, prefix: string): Steps<Contents> {
  const ids = yield* exportIds(state.ids, state.slots);
  const own = {
    ids: ids.text,
    'id-ends': ids.ends,
    removed: state.removed.bits.slice(0, Math.ceil(state.slots / 8)),
    ...native().saveSnapshot(state.snapshot),
  };
  const options = { ...state.config, threads: undefined };
  const { nextId, organization } = state;
  return {
    meta: { options, nextId, ids: ids.meta, organization } satisfies StoredIndex,
    sections: Object.fromEntries(Object.entries(own).map(([name, data]) => [prefix + name, data])),
  };
}

function checkPlan(plan: Plan): Plan {
  return { type: checkOneOf('type', plan?.type, STRUCTURE_TYPES), ...checkSettings(plan) };
}

function checkCalibration(calibration: Calibration): Calibration {
  if (!Array.isArray(calibration)) throw invalid('calibration', 'a list', calibration);
  const at = (i: number): number | null =>
    calibration[i] === null ? null : checkNumber('reach', calibration[i], 0, 1e6);
  return [at(0), at(1)];
}

function checkOrganization(stored: Organization): Organization {
  const plan = checkPlan(stored?.plan);
  const organized = checkInteger('organized', stored.organized, 0, MAX_VECTORS);
  const { tuning } = stored;
  return {
    plan,
    built: checkInteger('built', stored.built, Math.min(1, organized), organized),
    organized,
    calibration: checkCalibration(stored.calibration),
    calibrated: checkInteger('calibrated', stored.calibrated, 0, organized),
    tuning: tuning
      ? {
          plan: checkPlan(tuning.plan),
          size: checkInteger('size', tuning.size, 0),
          leastReach: tuning.leastReach ? checkCalibration(tuning.leastReach) : undefined,
        }
      : undefined,
  };
}

function sectionsUnder(container: Container, prefix: string): Record<string, Region> {
  const names = container.names().filter((name) => name.startsWith(prefix));
  return Object.fromEntries(
    names.map((name) => [name.slice(prefix.length), container.region(name)]),
  );
}

/** Trusts nothing in the file. `threads` has been checked. */
export function importState(
  container: Container,
  prefix: string,
  meta: unknown,
  threads: number,
): State {
  return container.interpret(() => {
    const stored = meta as StoredIndex;
    const config = resolveConfig({ ...stored?.options, threads });
    const organization = checkOrganization(stored.organization);
    const nextId = checkInteger('nextId', stored.nextId, 0, 2 ** 53);
    const removed = SlotMask.fromBits(container.array(`${prefix}removed`, Uint8Array));
    const { plan, organized } = organization;
    const snapshot = native().loadSnapshot(
      config,
      plan.type,
      organized,
      sectionsUnder(container, prefix),
    );
    try {
      const slots = native().snapshotSize(snapshot);
      if (
        removed.bits.length > Math.ceil(slots / 8) ||
        removed.bits[slots >>> 3] >>> (slots & 7) > 0
      ) {
        throw container.damaged('it removes vectors that it does not have');
      }
      const ids = importIds(container, prefix, stored.ids, slots);
      return { config, snapshot, slots, ids, nextId, removed, organization };
    } catch (error) {
      native().release(snapshot);
      throw error;
    }
  });
}
