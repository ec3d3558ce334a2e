// The `filter` option, as a list of what passes.
import { type Loop, loopOver, runInTurns } from '../core/turns';
import { native, type Snapshot } from '../native';
import { Draft, drafting, type Drafting, type DraftTarget, LISTS } from './draft';
import { idsIn } from './ids';
import type { Id, SearchOptions } from './types';

const IDS_PER_STEP = 4096;
const SAMPLED_IDS = 512;

type Test = (id: Id) => boolean;

function testEach(draft: Draft, snapshot: Snapshot, passes: Test): Loop {
  return loopOver(native().countPositions(snapshot), IDS_PER_STEP, (first, end) => {
    const listed = native().listIdsBetween(snapshot, first, end, 1);
    const { positions } = listed;
    const ids = idsIn(listed);
    let count = 0;
    for (let i = 0; i < ids.length; i++) if (passes(ids[i])) positions[count++] = positions[i];
    if (count > 0) native().draftPositions(draft.handle, positions.subarray(0, count));
  });
}

export function draftFilter(
  target: DraftTarget,
  snapshot: Snapshot,
  filter: NonNullable<SearchOptions['filter']>,
): Drafting {
  const draft = new Draft(target);
  return drafting(
    draft,
    typeof filter === 'function'
      ? testEach(draft, snapshot, filter)
      : draft.ids(LISTS.ids, 'filter', filter),
  );
}

/** The same in turns, if there is a filter. */
export async function listFiltered(
  target: DraftTarget,
  snapshot: Snapshot,
  { filter, signal }: Pick<SearchOptions, 'filter' | 'signal'>,
): Promise<Draft | undefined> {
  if (filter === undefined) return undefined;
  const { draft, fill } = draftFilter(target, snapshot, filter);
  await runInTurns(fill, signal);
  return draft;
}

/** About what share of the vectors pass, from ids spread over the index. */
export function passingShare(snapshot: Snapshot, passes: Test): number {
  const total = native().countPositions(snapshot);
  // A stride that shares no small factor with a filter such as `id % 10 === 0`.
  const stride = Math.max(1, Math.floor(total / SAMPLED_IDS / 30) * 30 + 7);
  const ids = idsIn(native().listIdsBetween(snapshot, 0, total, stride));
  return Array.from(ids).filter((id) => passes(id)).length / Math.max(1, ids.length);
}
