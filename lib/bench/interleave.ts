import { throwIfAborted } from '../core/errors';
import type { Run, Searcher, SearchJob } from './contender';

export interface Trial {
  searcher: Searcher;
  job: SearchJob;
}

/**
 * Runs every trial once, then every trial again, so that a slow spell of the machine falls on all
 * alike. Gives each trial's run of median time.
 */
export async function runInterleaved(
  trials: readonly Trial[],
  repeats: number,
  signal?: AbortSignal,
): Promise<Run[]> {
  const runs = trials.map((): Run[] => []);
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const [at, { searcher, job }] of trials.entries()) {
      throwIfAborted(signal);
      runs[at].push(await searcher.run(job));
    }
  }
  return runs.map((all) => all.sort((a, b) => a.seconds - b.seconds)[(repeats - 1) >> 1]);
}
