// Ids in a file: each page is a JSON text, so that a mapped index decodes only those that it returns.
import type { Steps } from '../core/steps';
import { checkBoolean, checkOneOf } from '../core/validate';
import { native } from '../native';
import type { Container, Section } from '../storage';
import { type IdKind, IdTable, type Page, PAGE_IDS } from './id-table';
import { isId } from './ids';

export interface StoredIds {
  kind?: IdKind;
  ascending: boolean;
}

export function* exportIds(
  ids: IdTable,
  slots: number,
): Steps<{ meta: StoredIds; text: Section; ends: Section }> {
  const texts: Buffer[] = [];
  const ends = new Float64Array(Math.ceil(slots / PAGE_IDS));
  let end = 0;
  for (let index = 0; index < ends.length; index++) {
    const page = ids.page(index);
    const own = typeof page === 'number' ? page : page.slice(0, slots - index * PAGE_IDS);
    texts.push(Buffer.from(JSON.stringify(own)));
    ends[index] = end += texts[index].length;
    yield;
  }

  return {
    meta: { kind: slots > 0 ? ids.kind : undefined, ascending: ids.ascending },
    text: texts,
    ends,
  };
}

function isPage(page: unknown, length: number, kind: IdKind): page is Page {
  if (typeof page === 'number') return kind === 'number' && isId(page) && isId(page + (length - 1));
  return (
    Array.isArray(page) &&
    page.length === length &&
    page.every((id) => typeof id === kind && isId(id))
  );
}

export function importIds(
  container: Container,
  prefix: string,
  meta: StoredIds,
  slots: number,
): IdTable {
  if (slots === 0) return new IdTable();
  const kind = checkOneOf('the kind of ids', meta?.kind, ['number', 'string']);
  const ascending = checkBoolean('ascending', meta.ascending) && kind === 'number';
  const ends = container.array(`${prefix}id-ends`, Float64Array, Math.ceil(slots / PAGE_IDS));
  const whole = container.region(`${prefix}ids`);
  const length = native().regionLength(whole);
  const ascend = ends.every((end, index) => Number.isInteger(end) && end > (ends[index - 1] ?? 0));
  if (!ascend || ends.at(-1) !== length) throw container.damaged('its ids are invalid');

  const text = native().sliceRegion(whole, 0, length);
  const read = (index: number): Page => {
    const start = ends[index - 1] ?? 0;
    const bytes = Buffer.allocUnsafe(ends[index] - start);
    native().readRegion(text, start, bytes);
    let page: unknown;
    try {
      page = JSON.parse(bytes.toString());
    } catch (cause) {
      throw container.damaged('its ids are not JSON', cause);
    }
    if (isPage(page, Math.min(PAGE_IDS, slots - index * PAGE_IDS), kind)) return page;
    throw container.damaged('its ids are invalid');
  };
  return new IdTable(slots, kind, ascending, { read, release: () => native().release(text) });
}
