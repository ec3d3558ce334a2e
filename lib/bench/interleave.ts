import type { Run, Searcher, SearchJob } from './contender';

export interface Trial {
  searcher: Searcher;
  job: SearchJob;
}

/** A trial that has run this long has evened out the machine's noise. */
const ENOUGH_SECONDS = 2.5;

/**
 * Runs every trial once, then every trial again, so that a slow spell of the machine falls on all
 * alike. Gives each trial's run of median time. Slow trials get fewer repeats.
 */
export async function runInterleaved(
  trials: readonly Trial[],
  repeats: number,
  beforeEach?: (done: number, total: number) => void,
): Promise<Run[]> {
  const runs = trials.map((): Run[] => []);
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const [at, { searcher, job }] of trials.entries()) {
      beforeEach?.(repeat * trials.length + at, repeats * trials.length);
      if (runs[at].reduce((sum, run) => sum + run.seconds, 0) > ENOUGH_SECONDS) continue;
      runs[at].push(await searcher.run(job));
    }
  }
  return runs.map((all) => all.sort((a, b) => a.seconds - b.seconds)[(all.length - 1) >> 1]);
}
