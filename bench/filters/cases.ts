// Fields for each vector of a set, filters on them, and the true neighbours under each.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { countOf, drawRows, pickRows, rowOf, type Rows } from '../../lib/bench/rows';
import type { Metric } from '../../lib/search';
import { cachedFile } from '../cache';
import type { DataSet } from '../sets';

export const K = 10;
const QUERIES = 40;
export const SHARES = [0.0001, 0.001, 0.01, 0.1, 0.5, 0.9];
export const PLACES = ['random', 'near', 'far'] as const;
export const FORMS = ['tag', 'range', 'both'] as const;
const KINDS = { a: 0.5, b: 0.95, c: 1 };

/** Each place has a rank, and a tag that names the least of SHARES that the rank is within. */
export const NUMBER_FIELDS = PLACES.map((place) => `${place}_rank`);
export const TAG_FIELDS = [...PLACES.map((place) => `${place}_tag`), 'kind'];

export type Fields = Record<string, string | number>;

export interface Filter {
  share: number;
  place: string;
  form: string;
  tag?: { field: string; among: string[] };
  range?: { field: string; below: number };
}

export interface Cases {
  queries: Float32Array[];
  fieldsOf(row: number): Fields;
  filters: Filter[];
  recall(filter: Filter, found: number[][]): number;
}

function distancesFrom(query: ArrayLike<number>, rows: Rows, metric: Metric): Float32Array {
  const { values, dimensions } = rows;
  return new Float32Array(countOf(rows)).map((_, row) => {
    let [squares, dot, length] = [0, 0, 0];
    for (let d = 0; d < dimensions; d++) {
      const value = values[row * dimensions + d];
      squares += (value - query[d]) ** 2;
      dot += value * query[d];
      length += value * value;
    }
    return metric === 'l2' ? squares : -dot / Math.sqrt(length);
  });
}

function ascending(distances: Float32Array): Int32Array {
  return Int32Array.from(distances.keys()).sort((a, b) => distances[a] - distances[b]);
}

function ranksIn(order: ArrayLike<number>): Int32Array {
  const ranks = new Int32Array(order.length);
  for (let rank = 0; rank < order.length; rank++) ranks[order[rank]] = rank;
  return ranks;
}

function filterOf(share: number, place: string, form: string, size: number): Filter {
  const field = `${place}_rank`;
  if (form === 'range')
    return { share, place, form, range: { field, below: Math.round(share * size) } };
  if (form === 'tag') {
    const among = SHARES.filter((each) => each <= share).map((_, tier) => `t${tier}`);
    return { share, place, form, tag: { field: `${place}_tag`, among } };
  }
  const [among, passing] = share < KINDS.a ? [['a'], KINDS.a] : [['a', 'b'], KINDS.b];
  const range = { field, below: Math.round((share / passing) * size) };
  return { share, place, form, tag: { field: 'kind', among }, range };
}

export function sqlOf({ tag, range }: Filter): string {
  const values = tag?.among.map((value) => `'${value}'`);
  const tagged = values?.length === 1 ? `= ${values}` : `IN (${values})`;
  return [tag && `${tag.field} ${tagged}`, range && `${range.field} < ${range.below}`]
    .filter(Boolean)
    .join(' AND ');
}

/** The queries are those nearest to the first, and `near` and `far` go by distance from that one. */
export async function makeCases(set: DataSet): Promise<Cases> {
  const { base, metric } = set;
  const size = countOf(base);
  const chosen = ascending(distancesFrom(rowOf(set.queries, 0), set.queries, metric));
  const picked = pickRows(set.queries, [...chosen.subarray(0, QUERIES)]);
  const queries = Array.from({ length: QUERIES }, (_, row) => new Float32Array(rowOf(picked, row)));
  const file = await cachedFile(join(set.folder, `filters-${QUERIES}.distances`), (path) =>
    writeFile(
      path,
      queries.map((query) => new Uint8Array(distancesFrom(query, base, metric).buffer)),
    ),
  );
  const all = new Float32Array(new Uint8Array(await readFile(file)).buffer);
  const distances = queries.map((_, query) => all.subarray(query * size, (query + 1) * size));

  const near = ranksIn(ascending(distances[0]));
  const [random, kinds] = [1, 2].map((seed) => ranksIn(drawRows(base, size, seed)));
  const ranks = { random, near, far: near.map((rank) => size - 1 - rank) };
  const columns: Record<string, ArrayLike<string | number>> = {
    kind: Array.from(kinds, (rank) =>
      rank < KINDS.a * size ? 'a' : rank < KINDS.b * size ? 'b' : 'c',
    ),
  };
  const tiers = [...SHARES, 1].map((share, tier) => ({
    end: Math.round(share * size),
    tag: `t${tier}`,
  }));
  for (const place of PLACES) {
    columns[`${place}_rank`] = ranks[place];
    columns[`${place}_tag`] = Array.from(
      ranks[place],
      (rank) => tiers.find(({ end }) => rank < end)!.tag,
    );
  }

  const truths = new Map<Filter, { passes: Uint8Array; nearest: number[][] }>();
  const truthOf = ({ tag, range }: Filter): { passes: Uint8Array; nearest: number[][] } => {
    const [tags, numbers] = [tag && columns[tag.field], range && columns[range.field]];
    const passes = new Uint8Array(size).map((_, row) =>
      Number(
        (!tag || tag.among.includes(tags![row] as string)) &&
          (!range || (numbers![row] as number) < range.below),
      ),
    );
    const nearest = distances.map((own) => {
      const best: number[] = [];
      for (let row = 0, worst = Infinity; row < size; row++) {
        if (own[row] >= worst || !passes[row]) continue;
        best.push(own[row]);
        worst = best.sort((a, b) => a - b)[K - 1] ?? Infinity;
      }
      return best.slice(0, K);
    });
    return { passes, nearest };
  };

  return {
    queries,
    fieldsOf(row) {
      const fields: Fields = {};
      for (const name in columns) fields[name] = columns[name][row];
      return fields;
    },
    filters: SHARES.flatMap((share) =>
      PLACES.flatMap((place) => FORMS.map((form) => filterOf(share, place, form, size))),
    ),
    recall(filter, found) {
      if (!truths.has(filter)) truths.set(filter, truthOf(filter));
      const { passes, nearest } = truths.get(filter)!;
      if (found.flat().some((row) => !passes[row]))
        throw new Error(`A result fails ${sqlOf(filter)}`);
      const hits = found.flatMap((rows, query) =>
        rows.filter((row) => distances[query][row] <= nearest[query].at(-1)!),
      );
      return hits.length / (found.length * nearest[0].length);
    },
  };
}
