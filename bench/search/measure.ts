// Runs one case: measure.ts <name> [--prepare] [--peers]
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { rounded } from '../../lib/bench/columns';
import type { Searcher, Setting } from '../../lib/bench/contender';
import { SettingFinder } from '../../lib/bench/find-setting';
import { runInterleaved, type Trial } from '../../lib/bench/interleave';
import { cachedJson } from '../cache';
import { keepToCores } from '../cores';
import { markdownTable } from '../markdown';
import { type DataSet, loadSet } from '../sets';
import { type Case, CASES, type Entrant, OUR_TYPES } from './cases';
import { type BuiltIndex, builtIndex } from './indexes';
import { type RawResult, type Result, scoreResults, storeResults } from './results';

/** Enough that the median of a short trial comes after V8 has compiled its code. */
const REPEATS = 7;

type Plan = Omit<RawResult, 'run'>;

/** The indexes of one case, each opened when it is first searched. */
class Field {
  readonly #open = new Map<string, Searcher>();

  constructor(
    private readonly testCase: Case,
    private readonly set: DataSet,
  ) {}

  /** Builds the entrant's index and finds its settings, unless the cache has them. */
  async plan(entrant: Entrant): Promise<Plan[]> {
    const { count, batch } = entrant;
    const { k, recalls } = this.testCase;
    const index = await builtIndex(this.set, entrant.contender);
    const { knobs } = index.contender;
    let finder: SettingFinder | undefined;
    const find = async (recall: number): Promise<Setting | null> => {
      finder ??= new SettingFinder(await this.#searcher(index), knobs, this.set.scorer);
      return (await finder.find({ count, batch, k, recall, size: index.job.size })) ?? null;
    };
    // The batch size changes only which of several ways to a recall is the fastest.
    const way = knobs.length > 1 || knobs[0]?.refines ? `-batch${batch}` : '';

    const plans: Plan[] = [];
    for (const target of recalls) {
      const file = join(index.folder, `k${k}-recall${target}-queries${count}${way}.json`);
      const isFixed = target === 'default' || knobs.length === 0;
      const setting = isFixed ? { effort: 0 } : await cachedJson(file, () => find(target));
      if (setting) plans.push({ ...entrant, target, setting, build: index.cost });
      else console.error(`No setting of ${entrant.contender} reaches ${target}`);
    }
    return plans;
  }

  async trial({ contender, count, batch, setting }: Plan): Promise<Trial> {
    const searcher = await this.#searcher(await builtIndex(this.set, contender));
    return { searcher, job: { count, batch, k: this.testCase.k, ...setting } };
  }

  close(): void {
    for (const searcher of this.#open.values()) searcher.close();
  }

  async #searcher({ contender, job }: BuiltIndex): Promise<Searcher> {
    const { threads } = this.testCase;
    const searcher =
      this.#open.get(contender.name) ??
      (await contender.open({ ...job, threads }, this.set.queries));
    this.#open.set(contender.name, searcher);
    return searcher;
  }
}

function tabulate({ entrants, recalls }: Case, results: Result[]): string {
  const rows = entrants.flatMap(({ contender, batch }) => {
    const own = results.filter(
      (result) => result.contender === contender && result.batch === batch,
    );
    if (own.length === 0) return [];
    const cells = recalls.map((target) => {
      const result = own.find((candidate) => candidate.target === target);
      if (!result) return 'not reached';
      const { knob, effort, refine } = result.setting;
      const setting = knob ? `; ${knob} ${effort}${refine ? ` × ${refine}` : ''}` : '';
      return `${rounded(result.microseconds)} (${result.recall.toFixed(3)}${setting})`;
    });
    const { cpuSeconds, memoryBytes } = own[0].build;
    return [[contender, String(batch), ...cells, rounded(cpuSeconds), rounded(memoryBytes / 1e6)]];
  });
  const targets = recalls.map((target) => `${target}: µs (recall; setting)`);
  return markdownTable([['Index', 'Batch', ...targets, 'Build s', 'MB'], ...rows]);
}

async function main(): Promise<void> {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: { prepare: { type: 'boolean' }, peers: { type: 'boolean' } },
  });
  const testCase = CASES.find(({ name }) => name === positionals[0]);
  if (!testCase) throw new Error(`No case is named ${positionals[0]}`);
  const set = await loadSet(testCase.set);
  keepToCores(testCase.threads);
  const field = new Field(testCase, set);
  try {
    const plans: Plan[] = [];
    for (const entrant of testCase.entrants) {
      if (flags.peers && OUR_TYPES.includes(entrant.contender)) continue;
      plans.push(...(await field.plan(entrant)));
    }
    if (flags.prepare || flags.peers) return;
    const trials: Trial[] = [];
    for (const plan of plans) trials.push(await field.trial(plan));
    const runs = await runInterleaved(trials, REPEATS);
    await storeResults(
      testCase,
      plans.map((plan, at) => ({ ...plan, run: runs[at] })),
    );
    console.log(tabulate(testCase, await scoreResults(testCase, set)));
  } finally {
    field.close();
  }
}

void main();
