// The ids of an index as JavaScript values, for filter functions.
import { native, type NativeIndex, type Snapshot } from '../native';
import { idsIn } from './ids';
import type { Id } from './types';

export const PAGE_IDS = 2048;

export interface IdPage {
  /** Of its first id, in the snapshot. */
  position: number;
  /** A bit for each id. It may be shorter. */
  removed: Uint8Array;
  ids(): readonly Id[];
}

/**
 * By the serial of their segment. Making strings costs more than most filters do, so the pages are
 * kept until the garbage collector wants their memory.
 */
type Decoded = Map<number, Id[][]>;
const decodedOf = new WeakMap<NativeIndex, WeakRef<Decoded>>();

export function isRemoved({ removed }: IdPage, at: number): boolean {
  return at >>> 3 < removed.length && ((removed[at >>> 3] >>> (at & 7)) & 1) !== 0;
}

export function idPages(index: NativeIndex, snapshot: Snapshot): IdPage[] {
  const decoded = decodedOf.get(index)?.deref() ?? new Map<number, Id[][]>();
  if (decoded.size === 0) decodedOf.set(index, new WeakRef(decoded));
  const segments = native().listSegments(snapshot);
  for (const known of decoded.keys()) {
    if (!segments.some(({ serial }) => serial === known)) decoded.delete(known);
  }
  const pages: IdPage[] = [];
  let start = 0;
  for (const { serial, size, removed } of segments) {
    const own = decoded.get(serial) ?? [];
    decoded.set(serial, own);
    for (let page = 0; page * PAGE_IDS < size; page++) {
      const first = page * PAGE_IDS;
      const [position, length] = [start + first, Math.min(PAGE_IDS, size - first)];
      pages.push({
        position,
        removed:
          removed.length === 0 ? removed : removed.subarray(first / 8, (first + PAGE_IDS) / 8),
        // The last page of a segment may have grown since.
        ids: () =>
          own[page]?.length === length
            ? own[page]
            : (own[page] = idsIn(native().listIdsFrom(snapshot, position, length))),
      });
    }
    start += size;
  }
  return pages;
}
