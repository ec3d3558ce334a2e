// The `filter` option, as a list of what passes.
import { mix } from '../core/random';
import { type Loop, loopOver, runInTurns } from '../core/turns';
import { native, type Snapshot } from '../native';
import { Draft, drafting, type Drafting, type DraftTarget, LISTS } from './draft';
import { type IdPage, idPages, isRemoved, PAGE_IDS } from './id-pages';
import type { Id, SearchOptions } from './types';

const SAMPLED_PAGES = 8;
const SAMPLED_PER_PAGE = 64;

type Test = (id: Id) => boolean;

function testPage(page: IdPage, passes: Test, passing: Uint32Array): number {
  const ids = page.ids();
  let count = 0;
  for (let i = 0; i < ids.length; i++) {
    if (!isRemoved(page, i) && passes(ids[i])) passing[count++] = page.position + i;
  }
  return count;
}

function testEach(draft: Draft, pages: IdPage[], passes: Test): Loop {
  const passing = new Uint32Array(PAGE_IDS);
  return loopOver(pages.length, 1, (page) => {
    const count = testPage(pages[page], passes, passing);
    if (count > 0) native().draftPositions(draft.handle, passing.subarray(0, count));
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
      ? testEach(draft, idPages(target.index, snapshot), filter)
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
export function passingShare({ index }: DraftTarget, snapshot: Snapshot, passes: Test): number {
  const pages = idPages(index, snapshot);
  let [tested, passing] = [0, 0];
  for (let sample = 0; sample < SAMPLED_PAGES; sample++) {
    const page = pages[Math.floor(((sample + 0.5) * pages.length) / SAMPLED_PAGES)];
    const ids = page.ids();
    for (let i = 0; i < SAMPLED_PER_PAGE; i++) {
      const at = (mix(sample * SAMPLED_PER_PAGE + i) >>> 0) % ids.length;
      if (isRemoved(page, at)) continue;
      tested++;
      if (passes(ids[at])) passing++;
    }
  }
  return passing / Math.max(1, tested);
}
