import { mkdtemp, readdir, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { sum } from '../classify/statistics';
import { throwIfAborted } from '../core/errors';
import type { Metric } from '../search';
import { quantile } from './clock';
import type { BuildCost, Contender, IndexJob, Run, Searcher, Setting } from './contender';
import { writeVecs } from './files/vecs';
import { SettingFinder, type Workload } from './find-setting';
import { runInterleaved, type Trial } from './interleave';
import { countOf, dtypeOf, type Split } from './rows';
import { Scorer } from './score';
import { findTruth } from './truth';

export interface SweepOptions {
  metric: Metric;
  k: number;
  /** Each index is timed at its cheapest setting for each of these. */
  recalls: readonly number[];
  threads: number;
  repeats: number;
  signal?: AbortSignal;
  onProgress?: (progress: { phase: string; done: number; total: number }) => void;
}

export interface Speed {
  recall: number;
  queriesPerSecond: number;
}

/** One index at one setting. */
export interface Measurement {
  index: string;
  /** Such as `{ ef: 40 }`. Empty for exact search. */
  setting: Record<string, number>;
  single: Speed & { p50Ms: number; p99Ms: number };
  batch: Speed;
  buildSeconds: number;
  memoryBytes: number;
  fileBytes: number;
}

export interface SweepResult {
  measurements: Measurement[];
  /** The recalls that an index reached at no setting. */
  unreached: { index: string; recall: number }[];
}

interface Entrant {
  contender: Contender;
  searcher: Searcher;
  cost: BuildCost;
  fileBytes: number;
}

/** Settings are found on this many queries, which are also those timed one at a time. */
export const SINGLE_QUERIES = 1000;

/** The size of a file, or of all the files below a folder. */
async function bytesAt(path: string): Promise<number> {
  const stats = await stat(path);
  if (!stats.isDirectory()) return stats.size;
  return sum(await Promise.all((await readdir(path)).map((name) => bytesAt(join(path, name)))));
}

class Sweep {
  readonly #entrants: Entrant[] = [];
  readonly #single: Workload;
  readonly #batch: Workload;

  constructor(
    private readonly split: Split,
    private readonly scorer: Scorer,
    private readonly options: SweepOptions,
  ) {
    const count = countOf(split.queries);
    this.#single = { count: Math.min(count, SINGLE_QUERIES), k: options.k, batch: 1 };
    this.#batch = { count, k: options.k, batch: count };
  }

  async build(contenders: readonly Contender[], folder: string): Promise<void> {
    const { base, queries } = this.split;
    const { metric, threads } = this.options;
    const baseFile = join(folder, 'base');
    await writeVecs(baseFile, base);
    const shape = { size: countOf(base), dimensions: base.dimensions, dtype: dtypeOf(base) };
    for (const contender of this.#track('Building', contenders)) {
      const indexFile = join(folder, contender.name);
      const job: IndexJob = { ...shape, baseFile, indexFile, metric, threads };
      const cost = await contender.build(job);
      const fileBytes = await bytesAt(indexFile);
      const searcher = await contender.open(job, queries);
      this.#entrants.push({ contender, searcher, cost, fileBytes });
    }
  }

  async measure(): Promise<SweepResult> {
    const unreached: SweepResult['unreached'] = [];
    const points: { entrant: Entrant; setting: Setting }[] = [];
    for (const entrant of this.#track('Finding settings', this.#entrants)) {
      const settings = await this.#findSettings(entrant, unreached);
      points.push(...settings.map((setting) => ({ entrant, setting })));
    }
    const trials = points.flatMap(({ entrant: { searcher }, setting }): Trial[] => [
      { searcher, job: { ...this.#single, ...setting } },
      { searcher, job: { ...this.#batch, ...setting } },
    ]);
    const runs = await runInterleaved(trials, this.options.repeats, (done, total) => {
      this.#report('Timing', done, total);
    });
    const measurements = points.map(({ entrant, setting }, at) =>
      this.#describe(entrant, setting, runs[2 * at], runs[2 * at + 1]),
    );
    return { measurements, unreached };
  }

  close(): void {
    for (const { searcher } of this.#entrants) searcher.close();
  }

  async #findSettings(entrant: Entrant, unreached: SweepResult['unreached']): Promise<Setting[]> {
    const { name, knobs } = entrant.contender;
    if (knobs.length === 0) return [{ effort: 0 }];
    const finder = new SettingFinder(entrant.searcher, knobs, this.scorer);
    const settings: Setting[] = [];
    for (const recall of this.options.recalls.toSorted((a, b) => a - b)) {
      throwIfAborted(this.options.signal);
      const target = { ...this.#single, recall, size: countOf(this.split.base) };
      const setting = await finder.find(target);
      if (!setting) unreached.push({ index: name, recall });
      else if (!isDeepStrictEqual(setting, settings.at(-1))) settings.push(setting);
    }
    return settings;
  }

  #describe(
    entrant: Entrant,
    { knob, effort, refine }: Setting,
    single: Run,
    batch: Run,
  ): Measurement {
    const { k } = this.options;
    const speed = ({ ids, seconds }: Run): Speed => ({
      recall: this.scorer.recall(ids, k),
      queriesPerSecond: ids.length / k / seconds,
    });
    const latencyMs = (share: number): number => 1e3 * quantile(single.latencies ?? [], share);
    return {
      index: entrant.contender.name,
      setting: knob ? { [knob]: effort, ...(refine && { refine }) } : {},
      single: { ...speed(single), p50Ms: latencyMs(0.5), p99Ms: latencyMs(0.99) },
      batch: speed(batch),
      buildSeconds: entrant.cost.seconds,
      memoryBytes: entrant.cost.memoryBytes,
      fileBytes: entrant.fileBytes,
    };
  }

  *#track<T>(phase: string, items: readonly T[]): Generator<T> {
    for (const [done, item] of items.entries()) {
      this.#report(phase, done, items.length);
      yield item;
    }
  }

  #report(phase: string, done: number, total: number): void {
    throwIfAborted(this.options.signal);
    this.options.onProgress?.({ phase, done, total });
  }
}

/** Builds every contender on the vectors, and measures its speed at each recall. */
export async function sweep(
  split: Split,
  contenders: readonly Contender[],
  options: SweepOptions,
): Promise<SweepResult> {
  const { metric, k } = options;
  const scorer = new Scorer(split, metric, await findTruth(split, metric, k, options));
  const run = new Sweep(split, scorer, options);
  const folder = await mkdtemp(join(tmpdir(), 'nbnn-bench-'));
  try {
    await run.build(contenders, folder);
    return await run.measure();
  } finally {
    run.close();
    await rm(folder, { recursive: true, force: true });
  }
}
