import { join } from 'node:path';
import type { Searcher, Setting } from '../../lib/bench/contender';
import { SettingFinder } from '../../lib/bench/find-setting';
import type { Trial } from '../../lib/bench/interleave';
import { cachedJson } from '../cache';
import type { DataSet } from '../sets';
import type { Case, Entrant } from './cases';
import { type BuiltIndex, builtIndex } from './indexes';
import type { RawResult } from './results';

export type Plan = Omit<RawResult, 'run'>;

/** The indexes of one case, each opened when it is first searched. */
export class Field {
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
