// FLANN's auto-configuration: build each candidate, find the effort that meets the recall, time it,
// and keep the cheapest. This is the only decision of the package that depends on the clock.
import { NbnnError } from '../core/errors';
import type { Steps } from '../core/steps';
import { checkNumber, checkOptions } from '../core/validate';
import { native, type NativeJob } from '../native';
import { holdOut, measureReach, type Sample } from './calibration';
import { ARRAY_TYPES, checkRecall, type Config, STRUCTURE_TYPES } from './config';
import { type Calibration, type Plan, planOf } from './plan';
import { countRows, stageVectors } from './rows';
import { searchBatch } from './search-batch';
import { searchOne } from './search-one';
import { SlotMask } from './slot-mask';
import { sizeOf, type State } from './state';
import { STRUCTURES } from './structures';
import type { TuneCandidate, TuneOptions, TuneResult, Vector, Vectors } from './types';
import { build, type Commit } from './write';

const OPTION_NAMES = ['recall', 'queries', 'buildWeight', 'memoryWeight', 'signal'];
const MOST_QUERIES = 2000;
const BATCH_QUERIES = 4000;
const LONGEST_TIMING_MS = 200;
/** The number of queries that `buildWeight` weighs a build against. */
const WEIGHED_QUERIES = 1000;

function candidatePlans(config: Config, size: number): Plan[] {
  const plans = (config.type === 'auto' ? STRUCTURE_TYPES : [config.type]).flatMap((type) =>
    STRUCTURES[type].candidates(size).map((settings) => planOf(config, type, size, settings)),
  );
  return [...new Map(plans.map((plan) => [JSON.stringify(plan), plan])).values()];
}

function* checkedRows(state: State, queries: Vectors): Steps<Vector[]> {
  const { dimensions } = state.config;
  (yield* stageVectors(state.snapshot, state.config, queries, 'queries')).dispose();
  const total = countRows('queries', queries, dimensions);
  if (total === 0) throw new NbnnError('INVALID_ARGUMENT', 'tune() needs at least one query');
  const count = Math.min(total, MOST_QUERIES);
  return Array.from({ length: count }, (_, i) => {
    const row = Math.floor((i * total) / count);
    if (typeof queries[row] === 'object') return queries[row];
    return Float64Array.from(
      { length: dimensions },
      (_, d) => queries[row * dimensions + d] as number,
    );
  });
}

function* queriesPerSecond(
  state: State,
  queries: readonly Vector[],
  job: NativeJob,
): Steps<number> {
  if (state.config.optimizeFor === 'throughput') {
    const batch = Array.from({ length: BATCH_QUERIES }, (_, i) => queries[i % queries.length]);
    const start = performance.now();
    yield* searchBatch(state, batch, 10, {}, job);
    return (1000 * batch.length) / (performance.now() - start);
  }
  let spent = 0;
  let done = 0;
  for (; done < queries.length && spent < LONGEST_TIMING_MS; done++) {
    const start = performance.now();
    searchOne(state, queries[done], 10, {});
    spent += performance.now() - start;
    yield;
  }
  return (1000 * done) / spent;
}

function* buildAndMeasure(
  base: State,
  plan: Plan,
  given: Vector[] | undefined,
  job: NativeJob,
): Steps<{ state: State; candidate: TuneCandidate }> {
  const start = performance.now();
  const built = yield* build(base, plan, job);
  try {
    const buildSeconds = (performance.now() - start) / 1000;
    const sample: Sample = given
      ? { queries: given, hidden: new SlotMask(), areStored: false }
      : yield* holdOut(built, job);
    const [few, many] = yield* measureReach(built, job, sample);
    const calibration: Calibration = [few.reach, many.reach];
    const tuning = { plan, size: built.slots, leastReach: given && calibration };
    const state = {
      ...built,
      organization: { ...built.organization, calibration, calibrated: built.slots, tuning },
    };
    const candidate = {
      ...plan,
      recall: few.recall,
      checks: Math.ceil(few.checks),
      queriesPerSecond: yield* queriesPerSecond(state, sample.queries, job),
      buildSeconds,
      bytes: native().snapshotBytes(state.snapshot),
    };
    return { state, candidate };
  } catch (error) {
    native().release(built.snapshot);
    throw error;
  }
}

export function* tune(
  current: State,
  options: TuneOptions,
  job: NativeJob,
  commit: Commit,
): Steps<TuneResult> {
  checkOptions('options', options, OPTION_NAMES);
  const recall = checkRecall(options.recall ?? current.config.recall);
  const buildWeight = checkNumber('buildWeight', options.buildWeight ?? 0.01, 0, 1e9);
  const memoryWeight = checkNumber('memoryWeight', options.memoryWeight ?? 0, 0, 1e9);
  const size = sizeOf(current);
  if (size === 0)
    throw new NbnnError('INVALID_ARGUMENT', 'tune() needs an index that holds vectors');
  const given =
    options.queries === undefined ? undefined : yield* checkedRows(current, options.queries);
  const config = { ...current.config, recall, checks: undefined };
  const base = { ...current, config };

  // One candidate is in memory at a time, so the winner is built again.
  const plans = candidatePlans(config, size);
  const candidates: TuneCandidate[] = [];
  for (const plan of plans) {
    const { state, candidate } = yield* buildAndMeasure(base, plan, given, job);
    native().release(state.snapshot);
    candidates.push(candidate);
  }

  const dataBytes = size * config.dimensions * ARRAY_TYPES[config.dtype].BYTES_PER_ELEMENT;
  const times = candidates.map(
    (c) => WEIGHED_QUERIES / c.queriesPerSecond + buildWeight * c.buildSeconds,
  );
  const costs = candidates.map(
    (c, i) => times[i] / Math.min(...times) + (memoryWeight * c.bytes) / dataBytes,
  );
  const best = costs.indexOf(Math.min(...costs));
  commit((yield* buildAndMeasure(base, plans[best], given, job)).state);
  return { ...candidates[best], candidates };
}
