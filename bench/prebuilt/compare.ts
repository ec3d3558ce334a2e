// Our own benchmark rows on the prebuilt addon of this platform, in turns with the local build.
import { tmpdir } from 'node:os';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { register } from 'tsx/cjs/api';
import { rounded } from '../../lib/bench/columns';
import { timed } from '../../lib/core/timed';
import type * as Images from '../../lib/images/describe';
import { platformName } from '../../lib/native/load';
import type * as Search from '../../lib/search';
import { keepToCores } from '../cores';
import { markdownTable } from '../markdown';
import { CASES, OLDER_SETS, OUR_TYPES } from '../search/cases';
import * as Fields from '../search/field';
import { builtIndex } from '../search/indexes';
import { type DataSet, loadSet, type SetName } from '../sets';

const ROOT = join(__dirname, '..', '..');
const TYPES = OUR_TYPES.filter((type) => type !== 'auto');
const RECALL = 0.95;
const [LEAST_ROUNDS, MOST_ROUNDS] = [2, 40];
const ENOUGH_SECONDS = 3;

/** A copy of the package's modules that runs on one addon. */
interface Side {
  addon: string;
  Field: typeof Fields.Field;
  describe: typeof Images.describe;
}

function sideOf(folder: string): Side {
  const addon = (process.env.NBNN_ADDON = join(ROOT, folder, 'nbnn.node'));
  const modules = register({ namespace: folder.replace(/\W/g, '') });
  const load = <Module>(path: string): Module => modules.require(path, __filename) as Module;
  // The addon is chosen by the first call.
  load<typeof Search>('../../lib/search').simdLevel();
  const { Field } = load<typeof Fields>('../search/field');
  return { addon, Field, describe: load<typeof Images>('../../lib/images/describe').describe };
}

const SIDES = [sideOf('build/Release'), sideOf(`prebuilds/${platformName()}`)];
const rows: string[][] = [];

/** Takes the fastest round of each side. */
async function compare(
  row: string,
  run: (side: number) => Promise<{ seconds: number }>,
): Promise<void> {
  const best = SIDES.map(() => Infinity);
  let spent = 0;
  for (let round = 0; round < (spent < ENOUGH_SECONDS ? MOST_ROUNDS : LEAST_ROUNDS); round++) {
    for (const side of SIDES.keys()) {
      const { seconds } = await run(side);
      best[side] = Math.min(best[side], seconds);
      spent += seconds;
    }
  }
  rows.push([row, ...best.map((time) => rounded(1000 * time)), (best[1] / best[0]).toFixed(2)]);
}

async function compareSearches(name: SetName, set: DataSet): Promise<void> {
  const cases = CASES.filter((row) => row.name.startsWith(name));
  for (const testCase of cases) {
    const planner = new Fields.Field(testCase, set);
    const fields = SIDES.map(({ Field }) => new Field(testCase, set));
    for (const entrant of testCase.entrants) {
      if (!TYPES.includes(entrant.contender)) continue;
      const plans = await planner.plan(entrant, await builtIndex(set, entrant.contender, {}));
      const plan = plans.find(({ target }) => target === RECALL) ?? plans[0];
      await compare(`${name}: ${plan.contender}, batch ${plan.batch}`, async (side) => {
        const { searcher, job } = await fields[side].trial(plan, plan.points[0]);
        return searcher.run(job);
      });
    }
    for (const field of [planner, ...fields]) field.close();
  }
}

async function compareBuilds(name: SetName, set: DataSet): Promise<void> {
  const indexFile = join(tmpdir(), `nbnn-prebuilt-${process.pid}`);
  for (const type of TYPES) {
    const { contender, job } = await builtIndex(set, type, {});
    await compare(`${name}: ${type}, build`, (side) => {
      process.env.NBNN_ADDON = SIDES[side].addon;
      return contender.build({ ...job, indexFile });
    });
  }
  await rm(indexFile);
}

async function main(): Promise<void> {
  keepToCores(1);
  for (const name of [...OLDER_SETS, 'mpnet' as const]) {
    const set = await loadSet(name);
    await compareSearches(name, set);
    await compareBuilds(name, set);
  }
  const [width, height] = [300, 225];
  const data = Uint8Array.from({ length: width * height }, (_, at) => (at * at) % 251);
  const image = { data, width, height, channels: 1 } as const;
  await compare('dense SIFT', (side) =>
    timed(() => SIDES[side].describe(image, { step: 3, binSizes: [4, 6, 9] })),
  );
  console.log(markdownTable([['Row', 'Local, ms', 'Prebuilt, ms', 'Ratio'], ...rows]));
}

void main();
