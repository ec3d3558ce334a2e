// FLANN's auto-configuration: build each candidate, find the effort that meets the recall, time it,
// and keep the cheapest. This is the only decision of the package that depends on the clock.
import { NbnnError } from '../core/errors';
import { runInTurns } from '../core/turns';
import { checkNumber, checkOptions, checkSignal } from '../core/validate';
import { native } from '../native';
import { ARRAY_TYPES, checkRecall, type Config, STRUCTURE_TYPES } from './config';
import { draftQueries } from './draft';
import type { Engine } from './engine';
import type {
  StructureSettings,
  StructureType,
  TuneCandidate,
  TuneOptions,
  TuneResult,
} from './types';

const OPTION_NAMES = ['recall', 'queries', 'buildWeight', 'memoryWeight', 'signal'];
/** The number of queries that `buildWeight` weighs a build against. */
const WEIGHED_QUERIES = 1000;

const CANDIDATES: Record<StructureType, (size: number) => StructureSettings[]> = {
  flat: () => [{}],
  kdforest: () => [{ trees: 2 }, { trees: 4 }, { trees: 8 }],
  ivf: (size) => {
    const lists = [1, 2, 4].map((perRoot) =>
      Math.max(1, Math.round(Math.min(perRoot * Math.sqrt(size), size / 32))),
    );
    return [...new Set(lists)].map((count) => ({ lists: count }));
  },
  graph: () => [{ degree: 16 }, { degree: 32 }, { degree: 48 }],
};

function plansFor(config: Config, size: number): object[] {
  return (config.type === 'auto' ? STRUCTURE_TYPES : [config.type]).flatMap((type) =>
    CANDIDATES[type](size).map((settings) => ({ type, ...settings })),
  );
}

export async function tune(engine: Engine, options: TuneOptions): Promise<TuneResult> {
  const signal = checkSignal(checkOptions('options', options, OPTION_NAMES).signal);
  const wanted = options.recall === undefined ? undefined : checkRecall(options.recall);
  const buildWeight = checkNumber('buildWeight', options.buildWeight ?? 0.01, 0, 1e9);
  const memoryWeight = checkNumber('memoryWeight', options.memoryWeight ?? 0, 0, 1e9);
  const { draft: queries, fill } = draftQueries(engine, options.queries ?? []);
  if (options.queries !== undefined && queries.capacity === 0) {
    throw new NbnnError('INVALID_ARGUMENT', 'tune() needs at least one query');
  }

  return engine.exclusively(async (index, job) => {
    const { config } = engine;
    const size = native().indexSize(index);
    await runInTurns(fill, signal);
    const attempt = (plan: object, adopts: boolean): Promise<TuneCandidate> =>
      native().tryPlan(
        index,
        plan,
        wanted ?? config.recall,
        queries.handle,
        adopts,
        job,
      ) as Promise<TuneCandidate>;

    // One candidate is in memory at a time, so the winner is built again.
    const plans = plansFor(config, size);
    const candidates: TuneCandidate[] = [];
    for (const plan of plans) candidates.push(await attempt(plan, false));

    const dataBytes = size * config.dimensions * ARRAY_TYPES[config.dtype].BYTES_PER_ELEMENT;
    const times = candidates.map(
      (c) => WEIGHED_QUERIES / c.queriesPerSecond + buildWeight * c.buildSeconds,
    );
    const costs = candidates.map(
      (c, i) => times[i] / Math.min(...times) + (memoryWeight * c.bytes) / dataBytes,
    );
    const best = costs.indexOf(Math.min(...costs));
    await attempt(plans[best], true);
    return { ...candidates[best], candidates };
  }, signal);
}
