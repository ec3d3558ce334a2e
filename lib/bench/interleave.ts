import type { Run, Searcher, SearchJob } from './contender';

export interface Trial {
  searcher: Searcher;
  job: SearchJob;
}

/** A run this long evens out the machine's noise by itself. */
const LONG_RUN_SECONDS = 1;

/**
 * Runs every trial once, then every trial again, so that a slow spell of the machine falls on all
 * alike. Gives each trial's run of median time. Long runs are not repeated.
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
      if (runs[at][0]?.seconds > LONG_RUN_SECONDS) continue;
      runs[at].push(await searcher.run(job));
    }
  }
  return runs.map((all) => all.sort((a, b) => a.seconds - b.seconds)[(all.length - 1) >> 1]);
}
