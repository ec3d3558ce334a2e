// Finds the least effort that meets the recall, by searching the index for some of its own vectors.
import { Random } from '../core/random';
import { type Steps, wait } from '../core/steps';
import { native, type NativeJob, type Neighbours, type Rows } from '../native';
import { MAX_VECTORS } from './config';
import { type Calibration, EXACT } from './plan';
import { stageVectors } from './rows';
import type { SlotMask } from './slot-mask';
import { sizeOf, type State, vectorAt } from './state';
import { STRUCTURES } from './structures';
import type { Vector } from './types';

/** A smaller index is simply scanned. */
const LEAST_CALIBRATED = 1500;
/** Of the misses that the recall allows. The rest is for chance, and for harder queries. */
const MISSES_SPENT = 0.6;
const WIDE_GAPS = 16;
const FIRST_REACH = 0.2;
const LEAST_REACH = 1e-4;
const AMPLE_REACH = 2;
const MOST_REACH = 50;
const REACH_STEP = 1.5;
const REACH_PRECISION = 1.06;
/** A search for k reaches out from an overestimate of its radius. A given radius has no such slack. */
const RADIUS_MARGIN = 1.15;

/** Queries, and the slots that must be hidden from them. */
export interface Sample {
  queries: readonly Vector[];
  hidden: SlotMask;
  areStored: boolean;
}

export interface Measurement {
  reach: number | null;
  recall: number;
  /** For each query. */
  checks: number;
}

/**
 * Vectors that were added together are often alike (patches of one image, chunks of one text), and
 * a new query has no such relatives. So each query is hidden with those around it. Half of the
 * queries stand alone, to be a fair sample. The rest share a few gaps that fit a large family.
 */
export function* holdOut(state: State, job: NativeJob): Steps<Sample> {
  // The first read finds where every vector lies, which is no work for the event loop.
  native().release(yield* wait(native().readRows(state.snapshot, Uint32Array.of(0), job)));
  const wanted = Math.min(2000, Math.max(600, 15 / (1 - state.config.recall)));
  const half = Math.ceil(Math.min(wanted, sizeOf(state) / 8) / 2);
  const random = new Random(state.config.seed, state.slots);
  const hidden = state.removed.copy();
  const queries: Vector[] = [];
  const layouts = [
    { gaps: half, margin: 1 / 48 },
    { gaps: Math.min(half, WIDE_GAPS), margin: 1 / 16 },
  ];
  for (const { gaps, margin } of layouts) {
    const stride = state.slots / gaps;
    const each = Math.ceil(half / gaps);
    const around = Math.floor(stride * margin);
    const spacing = Math.ceil(around / each) || 1;
    const width = 2 * around + (each - 1) * spacing + 1;
    for (let gap = 0; gap < gaps; gap++) {
      const first = Math.floor(gap * stride) + random.below(Math.floor(stride) - width + 1);
      // A removed vector is as good a query as any.
      for (let i = 0; i < each; i++) queries.push(vectorAt(state, first + around + i * spacing));
      for (let slot = first; slot < first + width; slot++) hidden.add(slot);
    }
  }
  return { queries, hidden, areStored: true };
}

/** Searches a sample at a given reach, and scores it against an exact search. */
class Trial {
  #truth?: Neighbours;

  constructor(
    private readonly state: State,
    private readonly sample: Sample,
    private readonly rows: Rows,
    private readonly k: number,
    private readonly job: NativeJob,
  ) {}

  *measure(reach: number): Steps<Measurement> {
    const truth = (this.#truth ??= yield* this.#search(MAX_VECTORS, 0));
    const { distances, examined } = yield* this.#search(0, reach);
    const k = truth.counts[0];
    let hits = 0;
    for (let i = 0; i < distances.length; i++) {
      // A tie with the last true neighbour is as good as that one.
      if (distances[i] <= truth.distances[i - (i % k) + k - 1]) hits++;
    }
    return { reach, recall: hits / truth.distances.length, checks: examined / truth.counts.length };
  }

  *#search(checks: number, reach: number): Steps<Neighbours> {
    const { snapshot, slots } = this.state;
    const { hidden, areStored } = this.sample;
    return yield* wait(
      native().searchMany(
        snapshot,
        this.rows,
        this.k,
        Infinity,
        checks,
        reach,
        hidden.bits,
        slots - hidden.count,
        areStored,
        this.job,
      ),
    );
  }
}

interface Goal {
  recall: number;
  /**
   * On easy data the recall is met with hardly any reach, which would leave nothing for queries
   * unlike the stored vectors. So the reach also grows for as long as that is cheap.
   */
  leastChecks: number;
  mostChecks: number;
}

function* leastReach(trial: Trial, goal: Goal, start: number): Steps<Measurement | undefined> {
  const suffices = ({ recall, checks, reach }: Measurement): boolean =>
    recall >= goal.recall && (checks >= goal.leastChecks || reach! > AMPLE_REACH);
  let failing = 0;
  let passing = yield* trial.measure(start);
  while (!suffices(passing)) {
    failing = passing.reach!;
    if (passing.checks > goal.mostChecks || failing > MOST_REACH) return undefined;
    passing = yield* trial.measure(failing * REACH_STEP);
  }
  while (passing.reach! > Math.max(LEAST_REACH, failing * REACH_PRECISION)) {
    const step = passing.recall === 1 ? REACH_STEP ** 3 : REACH_STEP;
    const reach = failing > 0 ? Math.sqrt(failing * passing.reach!) : passing.reach! / step;
    const measured = yield* trial.measure(reach);
    if (suffices(measured)) passing = measured;
    else failing = reach;
  }
  return passing.checks > goal.mostChecks ? undefined : passing;
}

/** The measurements for k = 10 and k = 100. Without a sample, vectors are held out. */
export function* measureReach(
  state: State,
  job: NativeJob,
  given?: Sample,
): Steps<[Measurement, Measurement]> {
  const { config, organization, slots, snapshot } = state;
  const exact: Measurement = { reach: null, recall: 1, checks: slots };
  const { breakEvenShare, cheapChecks } = STRUCTURES[organization.plan.type];
  const mostChecks = breakEvenShare * slots;
  if (mostChecks === 0 || sizeOf(state) < LEAST_CALIBRATED || config.recall === 1)
    return [exact, exact];

  const sample = given ?? (yield* holdOut(state, job));
  const misses = 1 - config.recall;
  const cheap = cheapChecks * Math.min(1, 0.05 / misses);
  function* measureAt(k: number, queries: readonly Vector[], start: number): Steps<Measurement> {
    const stage = yield* stageVectors(snapshot, config, queries, 'queries');
    try {
      const trial = new Trial(state, sample, stage.rows, k, job);
      const leastChecks = Math.min(cheap * Math.cbrt(k / 10), mostChecks / 2);
      const goal = { recall: 1 - misses * MISSES_SPENT, leastChecks, mostChecks };
      return (yield* leastReach(trial, goal, start)) ?? exact;
    } finally {
      stage.dispose();
    }
  }
  const few = yield* measureAt(10, sample.queries, FIRST_REACH);
  if (few.reach === null) return [exact, exact];
  // A hundred neighbours say more about each query, so fewer queries do.
  const some = sample.queries.filter((_, i) => i % 6 === 0);
  return [few, yield* measureAt(100, some, few.reach)];
}

export function* calibrate(state: State, job: NativeJob): Steps<Calibration> {
  if (state.config.checks !== undefined) return EXACT;
  const measured = yield* measureReach(state, job);
  const least = state.organization.tuning?.leastReach ?? [0, 0];
  const atLeast = (i: number): number | null =>
    measured[i].reach === null || least[i] === null ? null : Math.max(measured[i].reach, least[i]);
  return [atLeast(0), atLeast(1)];
}

/** The calibrated reach for any k, or `null` for an exact search. */
export function reachFor([few, many]: Calibration, k: number, hasRadius: boolean): number | null {
  if (k <= 10) return few;
  if (few === null || many === null) return null;
  // Under a radius there may be few results, however large k is.
  if (hasRadius) return RADIUS_MARGIN * Math.max(few, many);
  return k >= 100 ? many : few + ((many - few) * (k - 10)) / 90;
}
