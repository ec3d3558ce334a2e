// Runs one case: measure.ts <name> [--prepare] [--peers]
import { parseArgs } from 'node:util';
import { rounded } from '../../lib/bench/columns';
import { runInterleaved, type Trial } from '../../lib/bench/interleave';
import { keepToCores } from '../cores';
import { markdownTable } from '../markdown';
import { loadSet } from '../sets';
import { type Case, CASES, OUR_TYPES } from './cases';
import { Field, type Plan } from './field';
import { type Result, scoreResults, storeResults } from './results';

/** Enough that the median of a short trial comes after V8 has compiled its code. */
const REPEATS = 7;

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
