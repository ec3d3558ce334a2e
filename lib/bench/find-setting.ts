import type { Knob, Searcher, SearchJob, Setting } from './contender';
import { runInterleaved } from './interleave';
import type { Scorer } from './score';

/** The queries to run, and how. */
export type Workload = Omit<SearchJob, keyof Setting>;

export interface Target extends Workload {
  recall: number;
  /** Vectors in the index. */
  size: number;
}

interface Probe extends Setting {
  recall: number;
  cpuSeconds: number;
}

const ROUGH_QUERIES = 1000;
const MAX_PROBES = 16;
const MAX_STRIDE = 4;
/** A setting is close enough once it misses this share of what the target allows. */
const CLOSE_ENOUGH = 0.94;
/** On a small sample, a finer setting than this would only follow chance. */
const FEW_NEIGHBOURS = 2.5;
const SMALLEST_STEP = 1.015;
const CLEARLY_SLOWER = 1.4;
const REPEATS = 3;

/** Misses fall about as a power of the effort, so their logarithms lie near a line. */
function logMiss(recall: number): number {
  return Math.log(Math.max(1 - recall, 1e-4));
}

function isClose(probe: Probe, { recall, count, k }: Target): boolean {
  const spare = Math.max((1 - CLOSE_ENOUGH) * (1 - recall), FEW_NEIGHBOURS / (count * k));
  return probe.recall - recall <= spare;
}

/** The CPU time above which a setting that still misses the target is given up. */
function limitOf(found: Probe[]): number {
  return CLEARLY_SLOWER * Math.min(...found.map(({ cpuSeconds }) => cpuSeconds));
}

function nextEffort(goal: number, low?: Probe, high?: Probe): number {
  const aim = logMiss(goal) + Math.log(CLOSE_ENOUGH) / 2;
  if (low && high) {
    const share = (logMiss(low.recall) - aim) / (logMiss(low.recall) - logMiss(high.recall));
    return low.effort * (high.effort / low.effort) ** Math.min(0.85, Math.max(0.15, share || 0));
  }
  const { effort, recall } = (low ?? high) as Probe;
  const factor = Math.min(MAX_STRIDE, Math.max(1 / MAX_STRIDE, Math.exp(logMiss(recall) - aim)));
  return effort * (low ? Math.max(factor, SMALLEST_STEP) : Math.min(factor, 1 / SMALLEST_STEP));
}

/** Finds the cheapest setting of one index that reaches a recall, by running the queries. */
export class SettingFinder {
  /** Where each knob's last search ended, which is a good start for the next. */
  readonly #starts = new Map<Knob, number>();

  constructor(
    private readonly searcher: Searcher,
    private readonly knobs: readonly Knob[],
    private readonly scorer: Scorer,
  ) {}

  /** Undefined if no setting reaches the target. */
  async find(target: Target): Promise<Setting | undefined> {
    const found: Probe[] = [];
    for (const knob of this.knobs) {
      const start = { effort: this.#starts.get(knob) ?? knob.start };
      const isQuick = !knob.refines && target.count <= ROUGH_QUERIES;
      const first = isQuick ? start : await this.#searchRoughly(knob, target, start);
      const probe = first && (await this.#search(knob, target, first, limitOf(found)));
      if (!probe) continue;
      found.push(probe);
      this.#starts.set(knob, probe.effort);
    }
    const best = await this.#fastest(found, target);
    return best && { knob: best.knob, effort: best.effort, refine: best.refine };
  }

  /** Searches on a sample, where trying each amount of re-ranking costs little. */
  async #searchRoughly(knob: Knob, target: Target, start: Setting): Promise<Probe | undefined> {
    const rough = { ...target, count: Math.min(target.count, ROUGH_QUERIES) };
    const found: Probe[] = [];
    // From the most down: it needs the least effort, so it bounds the others' time.
    for (const refine of knob.refines?.toReversed() ?? [undefined]) {
      const { effort } = found.at(-1) ?? start;
      const probe = await this.#search(knob, rough, { effort, refine }, limitOf(found));
      if (!probe) break;
      // At the same effort, less re-ranking can only be faster.
      if (probe.effort <= effort) found.pop();
      found.push(probe);
    }
    return this.#fastest(found, rough);
  }

  async #fastest(found: Probe[], target: Target): Promise<Probe | undefined> {
    if (found.length < 2) return found[0];
    const trials = found.map((probe) => ({
      searcher: this.searcher,
      job: { ...target, ...probe },
    }));
    const times = (await runInterleaved(trials, REPEATS)).map(({ cpuSeconds }) => cpuSeconds);
    return found[times.indexOf(Math.min(...times))];
  }

  async #search(
    { name: knob, integer, range }: Knob,
    target: Target,
    first: Setting,
    cpuLimit: number,
  ): Promise<Probe | undefined> {
    let [min, max] = range(target.size, target.k);
    let low: Probe | undefined;
    let high: Probe | undefined;
    let effort = first.effort;
    for (let probes = 0; probes < MAX_PROBES && min <= max; probes++) {
      effort = Math.min(max, Math.max(min, effort));
      effort = integer ? Math.round(effort) : Number(effort.toPrecision(3));
      const setting = { knob, effort, refine: first.refine };
      const { ids, cpuSeconds } = await this.searcher.run({ ...target, ...setting });
      const probe = { ...setting, cpuSeconds, recall: this.scorer.recall(ids, target.k) };
      const step = integer ? Math.ceil(effort * (SMALLEST_STEP - 1)) : effort * (SMALLEST_STEP - 1);
      if (probe.recall >= target.recall) {
        [high, max] = [probe, effort - step];
        if (isClose(probe, target)) break;
      } else {
        [low, min] = [probe, effort + step];
        if (!high && cpuSeconds > cpuLimit) break;
      }
      effort = nextEffort(target.recall, low, high);
    }
    return high;
  }
}
