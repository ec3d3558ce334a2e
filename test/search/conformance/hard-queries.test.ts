// Default settings on queries and data that an index cannot see in its own stored vectors.
import { expect } from 'chai';
import { Random } from '../../../lib/core/random';
import { type SearchOptions, VectorIndex } from '../../../lib/search';
import { KINDS } from '../support/kinds';
import { distance, mean, rowOf } from '../support/model';
import { range } from '../support/vectors';

const SIZE = 24_000;
const DIMENSIONS = 48;

const random = new Random(11);
const normal = (count: number, scale = 1) =>
  Float32Array.from(range(count), () => scale * random.gaussian());
const plus = (a: Float32Array, b: Float32Array, factor = 1) =>
  a.map((value, d) => value + factor * b[d]);
const basis = range(8).map(() => normal(DIMENSIONS));
/** Eight latent dimensions and a little noise, as in real embeddings. */
const embed = (latent = normal(8)) =>
  basis.reduce((sum, axis, i) => plus(sum, axis, latent[i]), normal(DIMENSIONS, 0.1));
const many = (count: number, make: () => Float32Array) => range(count).map(() => make());

const rows = many(SIZE, embed);
const topic = normal(8, 1.5);
const topical = many(60, () => embed(plus(topic, normal(8, 0.4))));
const gaussian = many(60, () => normal(DIMENSIONS, 3));

/** The recall against the exact search, which results.test.ts holds to brute force. */
async function ask(
  index: VectorIndex,
  queries: Float32Array[],
  k = 10,
  options: SearchOptions<number> = {},
) {
  const truth = await index.searchBatch(queries, k, { ...options, checks: Infinity });
  const found = await index.searchBatch(queries, k, { ...options, work: true });
  const recall = mean(
    queries.map((_, i) => {
      const wanted = rowOf(truth, i).distances;
      return (
        rowOf(found, i).distances.filter((value) => value <= wanted.at(-1)).length / wanted.length
      );
    }),
  );
  return { recall, examined: found.work!.examined / queries.length, scans: found.work!.scans };
}

for (const [title, kind] of KINDS.filter(([, { type }]) => type !== 'flat')) {
  describe(`${title}: hard queries`, () => {
    async function indexOf(vectors: Float32Array[], options = {}) {
      const index = new VectorIndex({ dimensions: DIMENSIONS, ...kind, ...options });
      await index.add(vectors);
      return index;
    }

    async function holds(
      index: VectorIndex,
      what: string,
      ...question: [Float32Array[], number?, object?]
    ) {
      const { recall, examined } = await ask(index, ...question);
      expect(recall, what).to.be.at.least(0.95);
      expect(examined, what).to.be.below(2 * SIZE);
    }

    /** The structure answers these by itself, with a fraction of a scan's work. */
    async function holdsCheaply(index: VectorIndex, queries: Float32Array[]) {
      const { recall, examined, scans } = await ask(index, queries);
      expect(recall).to.be.at.least(0.95);
      expect(examined).to.be.below(SIZE / 3);
      expect(scans).to.be.below(queries.length / 10);
    }

    for (const metric of ['l2', 'cosine', 'ip'] as const) {
      it(`keeps its recall under ${metric} for strange queries, and where the surroundings are hidden`, async () => {
        using index = await indexOf(rows, { metric });
        // Under ip with unequal lengths, a structure may be no faster than a scan.
        await (metric === 'ip'
          ? holds(index, 'ordinary', many(100, embed))
          : holdsCheaply(index, many(100, embed)));
        for (const k of [10, 100, 1000])
          await holds(index, `Gaussian, ${k}`, gaussian.slice(0, 600 / Math.sqrt(10 * k)), k);
        await holds(
          index,
          'means',
          many(60, () => embed(normal(8, 0.2))),
        );

        const centre = embed(topic);
        const away = rows.map((row) => distance(metric, centre, row));
        const order = range(SIZE).sort((a, b) => away[a] - away[b]);
        for (const share of [0.02, 0.05, 0.5, 0.8]) {
          await holds(index, `filter ${share}`, topical, 10, { filter: order.slice(share * SIZE) });
        }
        await index.remove(order.slice(0, 0.09 * SIZE));
        await holds(index, 'removed', topical);
        await index.compact();
        await holds(index, 'never added', topical);
      });
    }

    it('searches the same under ip for a query of any length, and beside a very long vector', async () => {
      using index = await indexOf(
        rows.with(
          7,
          rows[7].map((value) => 100 * value),
        ),
        { metric: 'ip' },
      );
      const queries = many(60, embed);
      const [usual, short] = await Promise.all(
        [1, 2 ** -10].map((length) =>
          index.searchBatch(
            queries.map((query) => query.map((value) => length * value)),
            10,
            { work: true },
          ),
        ),
      );
      expect(short.ids).to.deep.equal(usual.ids);
      expect([...usual.ids]).to.include(7);
      expect(usual.work!.reranked / 60).to.be.below(60);
      await holds(index, 'long vector', queries);
    });

    it('searches vectors of equal length under ip as cheaply as under cosine', async () => {
      const unit = (row: Float32Array, length = Math.hypot(...row)) =>
        row.map((value) => value / length);
      using index = await indexOf(
        rows.map((row) => unit(row)),
        { metric: 'ip' },
      );
      await holdsCheaply(index, many(60, embed));
      const [id] = await index.add([rows[0]]);
      await index.compact();
      expect(index.search(plus(rows[0], rows[1]), 1).ids).to.deep.equal([id]);
    });

    it('finds every one of many near-copies', async () => {
      const copies = many(300, () => plus(rows[0], normal(DIMENSIONS, 0.05)));
      using index = await indexOf([...copies, ...rows.slice(0, SIZE - 300)]);
      const { ids } = await index.searchBatch(copies, 1);
      expect(range(300).filter((id) => ids[id] !== id).length).to.be.at.most(3);
      expect(index.search(copies[0], Infinity, { radius: 1 }).ids.length).to.be.at.least(298);
      await holds(
        index,
        'new copies',
        many(60, () => plus(rows[0], normal(DIMENSIONS, 0.05))),
      );
    });

    it('keeps its recall in a few large families, and after others arrive', async () => {
      const family = () => {
        const centre = embed();
        return many(SIZE / 80, () => plus(centre, normal(DIMENSIONS, 0.2)));
      };
      using index = await indexOf(range(80).flatMap(family));
      await holds(index, 'new families', many(60, embed));
      await holds(index, 'new families, 1000', many(6, embed), 1000);
      await index.add(rows.slice(0, SIZE / 5));
      await holds(index, 'drift', many(60, embed));
    });

    it('keeps its recall where nine in ten are copies of one vector', async () => {
      using index = await indexOf(rows.map((row, i) => (i % 10 === 0 ? row : rows[5])));
      await holds(index, 'copies', many(60, embed));
    });
  });
}

describe('a graph of families', () => {
  it('finds the neighbours of a mean around each of its sources', async () => {
    const draw = new Random(5);
    const noise = (scale: number) => Float32Array.from(range(128), () => scale * draw.gaussian());
    const stored = range(600).flatMap(() => {
      const centre = noise(1);
      return many(100, () => plus(centre, noise(0.5)));
    });
    using index = new VectorIndex({ dimensions: 128, type: 'graph', metric: 'cosine' });
    await index.add(stored);
    const pick = () => stored[draw.below(stored.length)];
    const means = many(200, () => plus(pick(), pick()));
    const { recall, scans } = await ask(index, means);
    expect(recall).to.be.at.least(0.95);
    expect(scans).to.be.below(20);
    expect((await ask(index, means, 10, { reach: index.stats().reach })).recall).to.be.below(0.9);
  });
});

describe('a forest', () => {
  it('goes further for a query whose neighbours lie deep, and not for all', async () => {
    using index = new VectorIndex({ dimensions: DIMENSIONS, type: 'kdforest' });
    await index.add(rows);
    const { reach } = index.stats();
    const measure = async (hiddenEach: number) => {
      const queries = many(30, embed);
      const hidden = new Set(
        (await index.searchBatch(queries, hiddenEach, { checks: Infinity })).ids,
      );
      const filter = range(SIZE).filter((id) => !hidden.has(id));
      const { recall, examined } = await ask(index, queries, 10, { filter });
      return [recall, examined / (await ask(index, queries, 10, { filter, reach })).examined];
    };
    const [usual, deep] = await Promise.all(
      [0, 100].map(async (hiddenEach) => {
        const draws = await Promise.all(range(8).map(() => measure(hiddenEach)));
        expect(mean(draws.map(([recall]) => recall))).to.be.at.least(0.95);
        return mean(draws.map(([, extraWork]) => extraWork));
      }),
    );
    expect(deep).to.be.above(1.1 * usual);
  });
});

describe('lists under a filter that passes half', () => {
  it('hand a query to a scan only where its surroundings are hidden', async () => {
    using index = new VectorIndex({ dimensions: DIMENSIONS, type: 'ivf' });
    await index.add(rows);
    const centre = embed(topic);
    const away = rows.map((row) => distance('cosine', centre, row));
    const order = range(SIZE).sort((a, b) => away[a] - away[b]);
    const far = await ask(index, topical, 10, { filter: order.slice(SIZE / 2) });
    expect(far.recall).to.be.at.least(0.99);
    expect(far.scans).to.be.above(topical.length / 2);
    for (const filter of [range(SIZE / 2).map((i) => 2 * i), range(SIZE / 2, SIZE / 2)]) {
      const { recall, scans } = await ask(index, many(100, embed), 10, { filter });
      expect(recall).to.be.at.least(0.95);
      expect(scans).to.be.below(10);
    }
  });
});
