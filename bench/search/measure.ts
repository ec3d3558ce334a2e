// Runs one case: measure.ts <name> [--prepare] [--peers] [--only a,b] [--recalls 0.95] [--grid a,b]
import { parseArgs } from 'node:util';
import { rounded } from '../../lib/bench/columns';
import { runInterleaved, type Trial } from '../../lib/bench/interleave';
import { keepToCores } from '../cores';
import { markdownTable } from '../markdown';
import { type DataSet, loadSet } from '../sets';
import { type Case, CASES, MEASURE_FLAGS, OUR_TYPES, PEERS, type Target } from './cases';
import { Field, type Plan } from './field';
import { labelOf } from './grids';
import { builtIndex, variantsOf } from './indexes';
import { decide } from './ratios';
import { interpolate, type Result, storeResults } from './results';

/** Enough that the median of a short trial comes after V8 has compiled its code. */
const REPEATS = 7;

function cellOf({ target, microseconds, recall, points }: Result): string {
  if (target === 'default') return `${rounded(microseconds)} (recall ${recall.toFixed(3)})`;
  const { knob, refine } = points[0].setting;
  const efforts = points.map(({ setting }) => setting.effort).reverse();
  const setting = knob ? ` (${knob} ${efforts.join('–')}${refine ? ` × ${refine}` : ''})` : '';
  return `${rounded(microseconds)}${setting}`;
}

function tabulate(targets: Target[], results: Result[]): string {
  const keyOf = ({ contender, built, batch }: Result): string => `${contender} ${built} ${batch}`;
  const rows = [...new Set(results.map(keyOf))].map((key) => {
    const own = results.filter((result) => keyOf(result) === key);
    const cells = targets.map((target) => own.find((result) => result.target === target));
    const [{ contender, built, batch, build, bytesPerVector }] = own;
    const costs = [build.cpuSeconds, build.memoryBytes / 1e6, bytesPerVector].map(rounded);
    return [contender, built, `${batch}`, ...cells.map((it) => (it ? cellOf(it) : '–')), ...costs];
  });
  const ratios = [...new Set(results.map(({ batch }) => batch))].map((batch) => {
    const alike = results.filter((result) => result.batch === batch);
    const cells = targets.map((target) => decide(alike, target, PEERS).text);
    return ['Ratio', '', `${batch}`, ...cells, '', '', ''];
  });
  const times = targets.map((target) => `${target}: µs`);
  const heading = ['Index', 'Built with', 'Batch', ...times, 'Build s', 'MB', 'Bytes a vector'];
  return markdownTable([heading, ...rows, ...ratios]);
}

async function time(field: Field, plans: Plan[]): Promise<Result[]> {
  const trials: Trial[] = [];
  for (const plan of plans) {
    for (const point of plan.points) trials.push(await field.trial(plan, point));
  }
  // The indexes of the last round may still be closing.
  await trials[0]?.searcher.run(trials[0].job);
  const runs = await runInterleaved(trials, REPEATS);
  let next = 0;
  return plans.map(({ index: { job, cost, bytes }, ...plan }) => {
    const points = plan.points.map((point) => ({
      ...point,
      microseconds: (1e6 * runs[next++].seconds) / plan.count,
    }));
    const build = { built: labelOf(job.options ?? {}), build: cost };
    const bytesPerVector = bytes / job.size;
    return { ...plan, ...build, bytesPerVector, points, ...interpolate(plan.target, points) };
  });
}

/**
 * One round for each place in the grids, so that memory holds one build of each index at a time.
 * The last round times each index's best build for each target, all together.
 */
async function timeBest(field: Field, rounds: Plan[][]): Promise<Result[]> {
  if (rounds.length === 1) return time(field, rounds[0]);
  const best = new Map<string, { plan: Plan; result: Result }>();
  for (const plans of rounds) {
    (await time(field, plans)).forEach((result, at) => {
      const key = `${result.contender} ${result.batch} ${result.target}`;
      const least = best.get(key)?.result.microseconds ?? Infinity;
      if (result.microseconds < least) best.set(key, { plan: plans[at], result });
    });
    field.close();
  }
  const winners = Array.from(best.values(), ({ plan }) => plan);
  return time(field, winners);
}

async function prepare(
  field: Field,
  { entrants }: Case,
  set: DataSet,
  hasGrid: (contender: string) => boolean,
): Promise<Plan[][]> {
  const rounds: Plan[][] = [];
  for (const entrant of entrants) {
    const builds = hasGrid(entrant.contender) ? Infinity : 1;
    for (const [at, options] of variantsOf(set, entrant.contender).slice(0, builds).entries()) {
      const index = await builtIndex(set, entrant.contender, options);
      (rounds[at] ??= []).push(...(await field.plan(entrant, index)));
      field.close();
    }
  }
  return rounds;
}

async function main(): Promise<void> {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: MEASURE_FLAGS,
  });
  const whole = CASES.find(({ name }) => name === positionals[0]);
  if (!whole) throw new Error(`No case is named ${positionals[0]}`);
  const only = flags.only?.split(',');
  const unknown = only?.find((name) => ![...OUR_TYPES, ...PEERS].includes(name));
  if (unknown) throw new Error(`No index is named ${unknown}: ${[...OUR_TYPES, ...PEERS]}`);
  const entrants = whole.entrants
    .filter(({ contender }) => only?.includes(contender) ?? true)
    .filter(({ contender }) => !(flags.peers && OUR_TYPES.includes(contender)));
  const recalls = flags.recalls?.split(',').map((text) => Number(text) || 'default');
  const testCase = { ...whole, entrants, recalls: recalls ?? whole.recalls };

  const set = await loadSet(testCase.set);
  keepToCores(testCase.threads);
  const field = new Field(testCase, set);
  try {
    const hasGrid = (name: string): boolean => flags.grid?.split(',').includes(name) ?? true;
    const rounds = await prepare(field, testCase, set, hasGrid);
    if (flags.prepare || flags.peers) return;
    const results = await timeBest(field, rounds);
    if (!recalls)
      await storeResults(
        testCase,
        results.map((result) => ({ ...result, hasGrid: hasGrid(result.contender) })),
      );
    console.log(tabulate(testCase.recalls, results));
  } finally {
    field.close();
  }
}

void main();
