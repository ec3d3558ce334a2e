import { join } from 'node:path';
import type { Setting } from '../../lib/bench/contender';
import { SettingFinder } from '../../lib/bench/find-setting';
import type { Trial } from '../../lib/bench/interleave';
import { countOf, type Rows } from '../../lib/bench/rows';
import { cachedJson } from '../cache';
import type { DataSet } from '../sets';
import { type Case, type Entrant, type Target, targetsOf } from './cases';
import type { BuiltIndex } from './indexes';
import { doubled, Rotation } from './rotation';

/** The share of the effort that is tried next, in the search for a setting below the recall. */
const STEP_DOWN = 0.9;

/** A setting, and the recall that it reaches. */
export interface Point {
  setting: Setting;
  recall: number;
}

/** What to time for one index and one target. */
export interface Plan extends Entrant {
  index: BuiltIndex;
  target: Target;
  /** The cheapest setting that reaches the target, then the next that misses it, if one does. */
  points: Point[];
}

/** The indexes of one case. Each is opened when it is first searched, and stays open. */
export class Field {
  readonly #open = new Map<string, Rotation>();
  readonly #queries: Rows;

  constructor(
    private readonly testCase: Case,
    private readonly set: DataSet,
  ) {
    this.#queries = doubled(set.queries);
  }

  /** Finds the entrant's settings, unless the cache has them. */
  async plan(entrant: Entrant, index: BuiltIndex): Promise<Plan[]> {
    const { count, batch } = entrant;
    const plans: Plan[] = [];
    for (const target of targetsOf(this.testCase, entrant)) {
      const name = `k${this.testCase.k}-recall${target}-${count}-in-${batch}.json`;
      const points = await cachedJson(join(index.folder, name), () =>
        this.#bracket(entrant, index, target),
      );
      if (points.length > 0) plans.push({ ...entrant, index, target, points });
      else console.error(`No setting of ${index.name} reaches ${target}`);
    }
    return plans;
  }

  async trial({ index, count, batch }: Plan, { setting }: Point): Promise<Trial> {
    // usearch takes its effort only as it opens, so each of its settings stays open on its own.
    const copy = index.contender.name === 'usearch' ? setting.effort : 0;
    const job = { count, batch, k: this.testCase.k, ...setting };
    return { searcher: await this.#searcher(index, copy), job };
  }

  /** Closes every index. They open again when they are searched. */
  close(): void {
    for (const searcher of this.#open.values()) searcher.close();
    this.#open.clear();
  }

  async #bracket({ count, batch }: Entrant, index: BuiltIndex, target: Target): Promise<Point[]> {
    const { scorer } = this.set;
    const work = { count, batch, k: this.testCase.k };
    const { knobs } = index.contender;
    const { size } = index.job;
    const searcher = await this.#searcher(index, 0);
    const score = async (setting: Setting): Promise<Point> => {
      const { ids } = await searcher.runFirst({ ...work, ...setting });
      return { setting, recall: scorer.recall(ids, work.k) };
    };
    if (target === 'default' || knobs.length === 0) return [await score({ effort: 0 })];

    const scorable = { run: searcher.runFirst.bind(searcher), close: () => undefined };
    const finder = new SettingFinder(scorable, knobs, scorer);
    const setting = await finder.find({ ...work, recall: target, size });
    const knob = knobs.find(({ name }) => name === setting?.knob);
    if (!setting || !knob) return [];
    const [least] = knob.range(size, work.k);
    let above = await score(setting);
    while (above.setting.effort > least) {
      const less = STEP_DOWN * above.setting.effort;
      const effort = Math.max(least, knob.integer ? Math.floor(less) : Number(less.toPrecision(3)));
      const next = await score({ ...setting, effort });
      if (next.recall < target) return [above, next];
      above = next;
    }
    return [above];
  }

  async #searcher({ contender, job, name }: BuiltIndex, copy: number): Promise<Rotation> {
    const key = `${name} ${copy}`;
    const threaded = { ...job, threads: this.testCase.threads };
    const searcher =
      this.#open.get(key) ??
      new Rotation(await contender.open(threaded, this.#queries), countOf(this.set.queries));
    this.#open.set(key, searcher);
    return searcher;
  }
}
