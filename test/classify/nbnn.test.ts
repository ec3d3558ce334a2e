import { expect } from 'chai';
import fc from 'fast-check';
import {
  decide,
  type FeatureExtractor,
  loadModel,
  mergeClassStatistics,
  mergeNeighbours,
  train,
} from '../../lib/classify';
import { Owners } from '../../lib/classify/nbnn/owners';
import { evaluate } from '../../lib/evaluate';
import { blank, LABELS, QUICK, refused, scratchFolder, texture, textures } from './helpers';

/** An image that is nothing but its descriptors: each pair of grey values is one. */
const asImage = (points: number[][]) => ({
  data: Uint8Array.from(points.flat()),
  width: 2,
  height: points.length,
  channels: 1 as const,
});
const pairs: FeatureExtractor = {
  name: 'pairs',
  extract: ({ data }) => ({ descriptors: data.filter((_, i) => i % 3 === 0), dimensions: 2 }),
};
const distance = ([a, b]: number[], [c, d]: number[]) => (a - c) ** 2 + (b - d) ** 2;

/** Scores are in units of their own, so only their ratios compare. */
function expectProportional(scores: { label: string; score: number }[], expected: number[]) {
  const found = expected.map((_, c) => scores.find(({ label }) => label === `${c}`)!.score);
  const shares = (values: number[]) => values.map((value) => value / (Math.hypot(...values) || 1));
  shares(found).forEach((share, c) => expect(share).to.be.closeTo(shares(expected)[c], 1e-4));
}

describe('the NBNN votes, against the papers worked by brute force', () => {
  const points = fc.array(fc.array(fc.nat(255), { minLength: 2, maxLength: 2 }), {
    minLength: 6,
    maxLength: 6,
  });
  const classes = fc.array(points, { minLength: 2, maxLength: 4 });
  const scoresOf = async (method: string, stored: number[][][], query: number[][], k: number) => {
    const examples = stored.map((own, c) => ({ image: asImage(own), label: `${c}` }));
    using model = await train(examples, { method, k, features: pairs, index: 'flat', position: 0 });
    return (await model.predict([asImage(query)]))[0].scores;
  };

  it('local-nbnn credits each class among the k nearest against the next one', () =>
    fc.assert(
      fc.asyncProperty(
        classes,
        points,
        fc.integer({ min: 1, max: 30 }),
        async (stored, query, k) => {
          const expected = stored.map(() => 0);
          for (const point of query) {
            const all = stored.flat().map((other) => distance(point, other));
            const background = all.sort((a, b) => a - b)[Math.min(k, all.length - 1)];
            stored.forEach((own, c) => {
              expected[c] += Math.max(
                0,
                background - Math.min(...own.map((other) => distance(point, other))),
              );
            });
          }
          fc.pre(expected.some(Boolean));
          expectProportional(await scoresOf('local-nbnn', stored, query, k), expected);
        },
      ),
      { seed: 1, numRuns: 25 },
    ));

  it('local-nbnn picks the class of more than k identical descriptors', async () => {
    const stored = [
      [0, 0],
      [9, 9],
    ].map((point) => Array(6).fill(point));
    expect((await scoresOf('local-nbnn', stored, [[8, 8]], 2))[0].label).to.equal('1');
  });

  it("nbnn sums each class's own nearest distances", () =>
    fc.assert(
      fc.asyncProperty(classes, points, async (stored, query) => {
        const nearest = (own: number[][]) =>
          query.map((point) => Math.min(...own.map((other) => distance(point, other))));
        const expected = stored.map((own) => -nearest(own).reduce((a, b) => a + b));
        expectProportional(await scoresOf('nbnn', stored, query, 1), expected);
      }),
      { seed: 2, numRuns: 25 },
    ));
});

describe('Owners', () => {
  it('finds the class of every row', () =>
    fc.assert(
      fc.property(fc.array(fc.record({ count: fc.nat(40), classNumber: fc.nat(3) })), (spans) => {
        const expected = spans.flatMap(({ count, classNumber }) => Array(count).fill(classNumber));
        const owners = new Owners(spans);
        expect(expected.map((_, row) => owners.classOf(row))).to.eql(expected);
        expect(() => owners.classOf(expected.length)).to.throw(/damaged/);
      }),
      { seed: 3 },
    ));
});

for (const method of ['local-nbnn', 'nbnn']) {
  describe(method, () => {
    const path = scratchFolder();
    const options = { ...QUICK, method };
    const testing = textures(2, 100);

    for (const index of ['flat', 'kdforest', 'ivf', 'graph', 'auto'] as const) {
      it(`adds and removes classes on a mapped ${index} index`, async () => {
        using trained = await train(textures(3), { ...options, index });
        await trained.save(path('model'));
        using model = await loadModel(path('model'), { mmap: true });
        await model.add([...textures(3, 0, ['rings']), ...textures(1, 50)]);
        expect(
          (await evaluate(model, [...testing, ...textures(2, 100, ['rings'])])).accuracy,
        ).to.equal(1);

        await model.removeClass('rows');
        await model.add(textures(1, 60, ['checks']));
        await model.save(path('model'));
        using again = await loadModel(path('model'));
        expect(again.labels).to.eql(['columns', 'checks', 'rings']);
        expect((await evaluate(again, textures(2, 100, again.labels))).accuracy).to.equal(1);
        expect((await again.predict([texture('rows', 0)]))[0].inTraining).to.be.undefined;
      });
    }

    it('adds no class whose images are all unusable', async () => {
      using model = await train(textures(2), options);
      await model.add([{ image: blank(), label: 'empty' }, ...textures(2, 0, ['rings'])]);
      expect(model.labels).to.eql([...LABELS, 'rings']);
      expect(model.skipped.map(({ label }) => label)).to.eql(['empty']);
      expect((await model.predict([texture('rings', 9)]))[0].label).to.equal('rings');
    });

    it('is unchanged by an add that is cancelled', async () => {
      using model = await train(textures(2), options);
      const before = await model.predict([texture('rings', 9)]);
      const controller = new AbortController();
      const onProgress = ({ phase }: { phase: string }) =>
        phase.startsWith('building') && controller.abort();
      await refused(
        model.add(textures(2, 7, ['rings', 'rows']), { signal: controller.signal, onProgress }),
        'ABORTED',
      );
      expect(await model.predict([texture('rings', 9)])).to.eql(before);
    });

    it('keeps its last class, and names the valid ones for an unknown one', async () => {
      using model = await train(textures(1, 0, ['rows', 'columns']), options);
      await refused(model.removeClass('cats'), 'INVALID_ARGUMENT', /rows, columns.*cats/);
      await model.removeClass('rows');
      await refused(model.removeClass('columns'), 'INVALID_ARGUMENT', /only class/);
    });

    it('shows which half of an image voted for a class', async () => {
      using model = await train(textures(3), options);
      const [left, right] = [texture('rows', 9), texture('columns', 9)];
      const data = left.data.map((value, i) =>
        i % left.width < left.width / 2 ? value : right.data[i],
      );
      const centreOf = async (label: string) => {
        const { positions, votes } = await model.explain({ ...left, data }, label);
        return (
          votes.reduce((sum, vote, i) => sum + vote * positions[2 * i], 0) /
          votes.reduce((a, b) => a + b)
        );
      };
      expect(await centreOf('rows')).to.be.below(0.45);
      expect(await centreOf('columns')).to.be.above(0.55);
      expect((await model.explain(right)).label).to.equal('columns');
    });
  });
}

describe('a sharded Local NBNN model', () => {
  it('votes like the whole model once its parts are merged', async () => {
    const options = { ...QUICK, index: 'flat' as const };
    const image = texture('checks', 9);
    using whole = await train(textures(3), options);
    const parts = await Promise.all(
      [0, 1, 2].map((index) => train(textures(3), { ...options, shard: { index, count: 3 } })),
    );
    const found = await Promise.all(
      parts.map(async (part) => ((await part.neighbours([image]))[0] as any).neighbours),
    );
    const merged = decide(
      mergeNeighbours(found),
      mergeClassStatistics(parts.map((part) => part.classStatistics())),
    );
    expect([merged]).to.eql(await whole.predict([image]));
    await refused(parts[0].predict([image]), 'UNSUPPORTED', /part 1 of 3/);
  });
});
