import type { Knob, Searcher, SearchJob, Setting } from './contender';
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
const SMALLEST_STEP = 1.015;
const CLEARLY_SLOWER = 1.15;

/** Misses fall about as a power of the effort, so their logarithms lie near a line. */
function logMiss(recall: number): number {
  return Math.log(Math.max(1 - recall, 1e-4));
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
  constructor(
    private readonly searcher: Searcher,
    private readonly knob: Knob,
    private readonly scorer: Scorer,
  ) {}

  /** Undefined if no setting reaches the target. `start` is an effort to try first. */
  async find(target: Target, start: number = this.knob.start): Promise<Setting | undefined> {
    const rough = { ...target, count: Math.min(target.count, ROUGH_QUERIES) };
    let best: Probe | undefined;
    // From the most re-ranking down: it needs the least effort, so it bounds the others' time.
    for (const refine of this.knob.refines?.toReversed() ?? [undefined]) {
      const limit = CLEARLY_SLOWER * (best?.cpuSeconds ?? Infinity);
      const found = await this.#search(rough, { effort: best?.effort ?? start, refine }, limit);
      if (!found || found.cpuSeconds > limit) break;
      if (found.cpuSeconds < (best?.cpuSeconds ?? Infinity)) best = found;
    }
    if (best && rough.count < target.count) best = await this.#search(target, best, Infinity);
    return best && { effort: best.effort, refine: best.refine };
  }

  async #search(target: Target, first: Setting, cpuLimit: number): Promise<Probe | undefined> {
    const { count, k, batch, size, recall: goal } = target;
    const { refine } = first;
    let [min, max] = this.knob.range(size, k);
    let low: Probe | undefined;
    let high: Probe | undefined;
    let effort = first.effort;
    for (let probes = 0; probes < MAX_PROBES && min <= max; probes++) {
      effort = this.knob.integer ? Math.round(effort) : Number(effort.toPrecision(4));
      effort = Math.min(max, Math.max(min, effort));
      const { ids, cpuSeconds } = await this.searcher.run({ count, k, batch, effort, refine });
      const probe = { effort, refine, cpuSeconds, recall: this.scorer.recall(ids, k) };
      const step = Math.max(this.knob.integer ? 1 : 0, effort * (SMALLEST_STEP - 1));
      if (probe.recall >= goal) {
        [high, max] = [probe, this.knob.integer ? Math.floor(effort - step) : effort - step];
        if (1 - probe.recall >= CLOSE_ENOUGH * (1 - goal)) break;
      } else {
        [low, min] = [probe, this.knob.integer ? Math.ceil(effort + step) : effort + step];
        if (!high && cpuSeconds > cpuLimit) break;
      }
      effort = nextEffort(goal, low, high);
    }
    return high;
  }
}
