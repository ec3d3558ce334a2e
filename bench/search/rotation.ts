import type { Run, Searcher, SearchJob } from '../../lib/bench/contender';
import { countOf, pickRows, type Rows } from '../../lib/bench/rows';

/** Untimed queries before each timing, which bring the index's own busy parts into the caches. */
const WARM_UP = 200;

/** The queries twice over, so that a run can start at any of them. */
export function doubled(queries: Rows): Rows {
  const count = countOf(queries);
  return pickRows(
    queries,
    Array.from({ length: 2 * count }, (_, row) => row % count),
  );
}

/**
 * Starts each run where the last one ended. A query that has just been run finds its neighbours in
 * the caches, so none comes round again before all the others have.
 */
export class Rotation implements Searcher {
  #next = 0;

  /** `searcher` has the doubled queries, and `total` is their number before that. */
  constructor(
    private readonly searcher: Searcher,
    private readonly total: number,
  ) {}

  async run(job: SearchJob): Promise<Run> {
    await this.#advance({ ...job, count: Math.min(job.count, WARM_UP) });
    return this.#advance(job);
  }

  /** Runs the first queries, whose results can be scored. The time is not to be used. */
  runFirst(job: SearchJob): Promise<Run> {
    this.#next = 0;
    return this.#advance(job);
  }

  close(): void {
    this.searcher.close();
  }

  #advance(job: SearchJob): Promise<Run> {
    const first = this.#next;
    this.#next = (first + job.count) % this.total;
    return this.searcher.run({ ...job, first });
  }
}
