// A plain model of an index: a Map, and brute force.
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'chai';
import { NbnnError } from '../../../lib/core/errors';
import { type Id, type Metric, VectorIndex, type VectorIndexOptions } from '../../../lib/search';
import type { Row } from './vectors';

export function distance(metric: Metric, a: ArrayLike<number>, b: ArrayLike<number>) {
  let [squares, dot, aa, bb] = [0, 0, 0, 0];
  for (let i = 0; i < a.length; i++) {
    squares += (a[i] - b[i]) * (a[i] - b[i]);
    dot += a[i] * b[i];
    aa += a[i] * a[i];
    bb += b[i] * b[i];
  }
  if (metric === 'l2') return squares;
  return metric === 'ip' ? 1 - dot : Math.max(0, 1 - dot / Math.sqrt(aa * bb));
}

const slack = (value: number) => 1e-9 * Math.abs(value) + 1e-12;

/** An index and its model, changed together. */
export class Twin {
  index: VectorIndex<any>;
  readonly rows = new Map<Id, Row>();

  constructor(options: VectorIndexOptions) {
    this.index = new VectorIndex(options);
  }

  static async of(options: VectorIndexOptions, rows: Row[], ids?: Id[]) {
    const twin = new Twin(options);
    await twin.add(rows, ids);
    return twin;
  }

  async add(rows: Row[], ids?: Id[]) {
    this.record(rows, await this.index.add(rows, ids));
  }

  addSync(rows: Row[], ids?: Id[]) {
    this.record(rows, this.index.addSync(rows, ids));
  }

  record(rows: Row[], ids: Id[]) {
    ids.forEach((id, i) => {
      this.rows.delete(id);
      this.rows.set(id, rows[i]);
    });
  }

  async remove(ids: Id[]) {
    const known = ids.filter((id) => this.rows.delete(id));
    expect(await this.index.remove(ids)).to.equal(known.length);
  }

  truth(query: Row, k: number, passes: (id: any) => boolean = () => true) {
    const { metric } = this.index;
    const nearest: { id: Id; distance: number }[] = [];
    let worst = Infinity;
    const cut = () => {
      nearest.sort((a, b) => a.distance - b.distance).splice(k);
      if (k > 0 && nearest.length === k) worst = nearest[k - 1].distance;
    };
    for (const [id, row] of this.rows) {
      const found = passes(id) ? distance(metric, query, row) : NaN;
      if (found <= worst && nearest.push({ id, distance: found }) > 2 * k) cut();
    }
    cut();
    return nearest;
  }

  /** Checks all that must hold of any result, and returns the share of true neighbours in it. */
  score(
    query: Row,
    k: number,
    found: { ids: Id[]; distances: number[] },
    passes: (id: any) => boolean = () => true,
  ) {
    const truth = this.truth(query, k, passes);
    expect(found.ids).to.have.length(truth.length);
    expect(new Set(found.ids).size).to.equal(truth.length);
    found.ids.forEach((id, i) => {
      const row = this.rows.get(id);
      const right = row && passes(id) ? distance(this.index.metric, query, row) : NaN;
      const holds = Math.abs(found.distances[i] - right) <= slack(right);
      if (!holds || found.distances[i] < found.distances[i - 1]) {
        expect.fail(
          `result ${i}, id ${id}, has distance ${found.distances[i]} in place of ${right}`,
        );
      }
    });
    if (truth.length === 0) return 1;
    const worst = truth.at(-1)!.distance;
    return found.distances.filter((value) => value <= worst + slack(worst)).length / truth.length;
  }

  /** The mean recall, which a structure must reach by itself: with no scan, and with less work than one. */
  async approximateRecall(queries: Row[], k = 10, options: object = {}) {
    const { work } = await this.index.searchBatch(queries, k, { ...options, work: true });
    if (this.index.stats().type === 'flat') {
      expect(work!.examined).to.be.at.least(this.rows.size * queries.length);
    } else {
      expect(work!.scans, 'scans').to.be.at.most(queries.length / 10);
      expect(work!.examined / queries.length, 'examined').to.be.below(this.rows.size);
    }
    return this.recall(queries, k, options);
  }

  /** The mean recall, where single searches must equal the batch. */
  async recall(queries: Row[], k = 10, options: object = {}) {
    // A merge in the background may finish between the two, but not time after time.
    for (let tries = 1; ; tries++) {
      const batch = await this.index.searchBatch(queries, k, options);
      const singles = queries.map((query) => this.index.search(query, k, options));
      const rows = queries.map((_, i) => rowOf(batch, i));
      if (tries < 4 && !isDeepStrictEqual(rows, singles)) continue;
      expect(rows).to.deep.equal(singles);
      return mean(queries.map((query, i) => this.score(query, k, singles[i])));
    }
  }
}

/** Waits for the merges in the background to bring an index into some state. */
export async function eventually(holds: () => boolean) {
  for (const start = Date.now(); !holds(); await setTimeout(2)) {
    if (Date.now() - start > 60_000) expect.fail(`never came true: ${holds}`);
  }
}

export const mean = (values: number[]) => values.reduce((a, b) => a + b) / values.length;

export function rowOf({ ids, distances, offsets }: any, row: number) {
  const part = (values: any) => [...values.slice(offsets[row], offsets[row + 1])];
  return { ids: part(ids), distances: part(distances) };
}

/** Expects `call` to throw or reject with this code and message. */
export async function refuses(call: () => unknown, code: string, message?: RegExp) {
  const error = await (async () => call())().then(
    () => expect.fail(`expected an error with code ${code}`),
    (thrown) => thrown,
  );
  expect(error).to.be.instanceOf(NbnnError);
  expect(error.code, error.message).to.equal(code);
  if (message) expect(error.message).to.match(message);
  return error;
}
