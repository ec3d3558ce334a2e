// Projected codes, and the `storage` option.
import { expect } from 'chai';
import fc from 'fast-check';
import { Random } from '../../lib/core/random';
import { native } from '../../lib/native';
import { VectorIndex } from '../../lib/search';
import { STRUCTURE_TYPES } from '../../lib/search/internal';
import { mean, refuses, Twin } from './support/model';
import { useFolder } from './support/process';
import { clustered, range, sparse } from './support/vectors';

/** Wide rows with far fewer effective dimensions than values. */
function embeddings(dimensions: number, seed = 1, noise = 0.05) {
  const random = new Random(seed);
  const basis = range(24).map((i) => range(dimensions).map(() => random.gaussian() / (1 + i / 4)));
  return (count: number) =>
    range(count).map(() => {
      const row = range(dimensions).map(() => noise * random.gaussian());
      for (const axis of basis) {
        const weight = random.gaussian();
        for (let d = 0; d < dimensions; d++) row[d] += weight * axis[d];
      }
      return row.map(Math.fround);
    });
}

function atEachLevel(check: (level: string) => void) {
  const best = native().activeLevel();
  try {
    for (const level of native().supportedLevels()) {
      native().forceLevel(level);
      check(level);
    }
  } finally {
    native().forceLevel(best);
  }
}

describe('projected codes', () => {
  const narrow = embeddings(200);
  const rows = narrow(8500);
  const unit = (row: number[]) => {
    const length = Math.hypot(...row);
    return row.map((value) => Math.fround(value / length));
  };

  for (const [type, metric, draw, codeDimensions, codeBytes] of [
    ['graph', 'cosine', narrow, 56, 64],
    ['ivf', 'l2', narrow, 56, 68],
    ['kdforest', 'l2', narrow, 56, 68],
    ['graph', 'l2', sparse, 240, 128],
    ['ivf', 'ip', (count: number) => sparse(count).map(unit), 240, 132],
  ] as const) {
    it(`give a wide ${type} ${codeDimensions} values in ${codeBytes} bytes, and it stays exact on request`, async () => {
      const stored = draw === narrow ? rows : draw(8500);
      const dimensions = stored[0].length;
      const queries = draw(30);
      const strangers = embeddings(dimensions, 2)(80);
      const twin = await Twin.of({ dimensions, type, metric, spill: 0, trees: 1 }, stored);
      const stats = twin.index.stats();
      expect(stats.codeDimensions).to.equal(codeDimensions);
      const others = 4 * dimensions + (type === 'graph' ? 136 : 0);
      expect(stats.bytes / 8500 - others).to.be.within(codeBytes, 1.35 * codeBytes);
      twin.index = VectorIndex.fromBuffer(twin.index.toBuffer());
      const { work } = await twin.index.searchBatch(queries, 10, { work: true });
      expect(work!.reranked / queries.length).to.be.below(30);
      expect(await twin.recall(queries)).to.be.at.least(0.95);
      expect(await twin.recall(strangers)).to.be.at.least(0.95);
      const some = [...queries.slice(0, 5), ...strangers.slice(0, 3)];
      expect(await twin.recall(some, 10, { checks: Infinity })).to.equal(1);

      // A scan of a filter's few runs on the projected codes, where only their bound keeps it exact.
      const passes = (id: number) => id % 20 === 0;
      atEachLevel((level) => {
        const options = { checks: Infinity, filter: range(8500).filter(passes) };
        for (const query of some)
          expect(
            twin.score(query, 10, twin.index.search(query, 10, options), passes),
            level,
          ).to.equal(1);
      });

      // A few writes are folded into the structure, and many of another kind make a new one.
      await twin.remove(range(200));
      await twin.add(draw(200));
      twin.index = VectorIndex.fromBuffer(twin.index.toBuffer());
      expect(await twin.recall(queries)).to.be.at.least(0.95);
      await twin.add(embeddings(dimensions, 2)(500));
      await twin.index.compact();
      expect(await twin.recall(strangers)).to.be.at.least(0.95);
    });
  }

  it('find each of a crowd of near-copies', async () => {
    const random = new Random(4);
    const stored = sparse(8500);
    const crowd = range(60).map(() =>
      stored[0].map((x) => Math.fround(x + 0.01 * random.gaussian())),
    );
    const twin = await Twin.of({ dimensions: 256, type: 'graph' }, [...stored, ...crowd]);
    expect(twin.index.stats().codeDimensions).to.equal(240);
    expect(await twin.recall(crowd, 1)).to.be.at.least(0.95);
  });

  it('stay short where a third are near-copies, which do not excuse misses among the rest', async () => {
    const random = new Random(5);
    const stored = sparse(6000);
    const crowds = range(3000).map((i) =>
      stored[i % 15].map((x) => Math.fround(x + 0.01 * random.gaussian())),
    );
    const all = random.shuffled([...stored, ...crowds]);
    const twin = await Twin.of({ dimensions: 256, type: 'graph' }, all);
    expect(twin.index.stats().codeDimensions).to.equal(240);
    expect(await twin.recall(sparse(100))).to.be.at.least(0.95);
    expect(await twin.recall(crowds.slice(0, 30))).to.be.at.least(0.95);
  });

  it('take 4 bits for each axis under compact storage', async () => {
    const options = { dimensions: 128, type: 'ivf', recall: 0.9 } as const;
    const draw = embeddings(128, 1, 0.9);
    const twin = await Twin.of({ ...options, storage: 'compact' }, draw(8500));
    twin.index = VectorIndex.fromBuffer(twin.index.toBuffer());
    const { codeDimensions, bytes } = twin.index.stats();
    expect(codeDimensions).to.equal(112);
    expect(bytes / 8500).to.be.below(190);
    const shares = draw(50).map((query) => {
      const { ids } = twin.index.search(query, 10);
      return twin.truth(query, 10).filter(({ id }) => ids.includes(id)).length / 10;
    });
    expect(mean(shares)).to.be.at.least(0.9);
  });

  it('are not used by flat, or where they would lose neighbours', async () => {
    const random = new Random(3);
    const noise = Float32Array.from(range(200 * 8500), () => random.gaussian());
    for (const [type, vectors] of [
      ['flat', rows],
      ['ivf', noise],
    ] as const) {
      using index = new VectorIndex({ dimensions: 200, type, checks: 100 });
      await index.add(vectors);
      expect(index.stats().codeDimensions).to.equal(200);
    }
  });
});

describe('storage', () => {
  const pathOf = useFolder();

  /** IEEE 754's rounding to 11 significant bits, ties to even. */
  function toHalf(value: number) {
    const step = 2 ** Math.max(-24, Math.floor(Math.log2(Math.abs(value))) - 10);
    const [low, rest] = [Math.floor(value / step), value / step - Math.floor(value / step)];
    return step * (low + (rest > 0.5 || (rest === 0.5 && low % 2 !== 0) ? 1 : 0));
  }

  it('float16 keeps the nearest half float at every level', () => {
    const value = fc.oneof(
      fc.float({ min: -65_504, max: 65_504, noNaN: true }),
      fc.integer({ min: -9000, max: 9000 }).map((n) => n * 2 ** -25),
    );
    atEachLevel(() => {
      const property = fc.property(fc.array(value, { maxLength: 40 }), (values) => {
        using index = new VectorIndex({ dimensions: values.length + 1, storage: 'float16' });
        index.addSync([[1, ...values]]);
        expect([...index.get(0)!].map((x) => x + 0)).to.deep.equal(
          [1, ...values].map((x) => toHalf(x) + 0),
        );
      });
      fc.assert(property, { seed: 1, numRuns: 100 });
    });
  });

  it('refuses an unknown kind, and what float16 cannot hold', async () => {
    await refuses(
      () => new VectorIndex({ dimensions: 2, storage: 'half' as any }),
      'INVALID_ARGUMENT',
      /exact, float16, compact/,
    );
    using index = new VectorIndex({ dimensions: 2, storage: 'float16' });
    await refuses(
      () =>
        index.add([
          [1, 2],
          [3, -70_000],
        ]),
      'INVALID_VECTOR',
      /65504.*row 1, column 1.*-70000/,
    );
    await refuses(() => index.add([[1e-9, 2e-9]]), 'INVALID_VECTOR', /float16.*row 0, column 1/);
    expect(index.size).to.equal(0);
    expect(index.search([70_000, 0], 1).ids).to.deep.equal([]);
  });

  for (const storage of ['float16', 'compact'] as const) {
    for (const type of STRUCTURE_TYPES) {
      it(`${storage} under ${type} is smaller, meets the recall, and never rounds twice`, async () => {
        const draw = clustered(70);
        const options = { dimensions: 70, type, metric: 'cosine' } as const;
        const given = await Twin.of({ ...options, storage }, draw(3000));
        const exact = await Twin.of(options, [...given.rows.values()]);
        const saved = (exact.index.stats().bytes - given.index.stats().bytes) / 3000;
        expect(saved).to.be.above(storage === 'float16' ? 120 : 170);

        await given.add(draw(40));
        const stored = new Map(given.index.ids().map((id) => [id, [...given.index.get(id)!]]));
        await given.remove(range(100));
        await given.index.save(pathOf('index'));
        given.index = await VectorIndex.load(pathOf('index'), { mmap: true });
        await given.index.compact();
        const twin = new Twin(options);
        twin.index = given.index;
        twin.record([...stored.values()].slice(100), [...stored.keys()].slice(100));
        expect(twin.index.ids().map((id) => [id, [...twin.index.get(id)!]])).to.deep.equal([
          ...twin.rows,
        ]);

        // Distances are those of the stored values, and recall is counted against the caller's.
        const queries = draw(60);
        expect(await twin.recall(queries.slice(0, 5), 10, { checks: Infinity })).to.equal(1);
        const shares = queries.map((query) => {
          const { ids } = twin.index.search(query, 10);
          return given.truth(query, 10).filter(({ id }) => ids.includes(id)).length / 10;
        });
        expect(mean(shares)).to.be.at.least(0.95);
      });
    }
  }

  it('compact shortens vectors that come one by one, but not those of another kind', async () => {
    const draw = clustered(70);
    const twin = new Twin({ dimensions: 70, storage: 'compact' });
    for (const row of draw(2100)) twin.addSync([row]);
    await twin.index.compact();
    expect(twin.index.stats().bytes / 2100).to.be.below(200);
    const far = draw(5).map((row) => row.map((value) => Math.fround(value + 100)));
    const ids = await twin.index.add(far);
    expect(ids.map((id) => [...twin.index.get(id)!])).to.deep.equal(far);
  });

  it('decodes the same compact values at every level', async () => {
    for (const dimensions of [13, 70]) {
      const twin = await Twin.of(
        { dimensions, storage: 'compact', recall: 0.8 },
        clustered(dimensions)(2100),
      );
      const best = [...twin.index.get(5)!];
      expect(best).to.not.deep.equal(twin.rows.get(5));
      atEachLevel((level) =>
        twin.index.get(5)!.forEach((value, d) => expect(value, level).to.be.closeTo(best[d], 1e-5)),
      );
    }
  });
});
