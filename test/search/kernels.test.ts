import { expect } from 'chai';
import fc from 'fast-check';
import { native } from '../../lib/native';
import { pairwiseDistances, simdLevel, squaredDistance, VectorIndex } from '../../lib/search';
import { STRUCTURE_TYPES } from '../../lib/search/internal';
import { distance, refuses, Twin } from './support/model';
import { clustered } from './support/vectors';

for (const level of native().supportedLevels()) {
  describe(`kernels at level ${level}`, () => {
    const usual = simdLevel();
    before(() => native().forceLevel(level));
    after(() => native().forceLevel(usual));

    it('agree with the plain formula', () => {
      expect(simdLevel()).to.equal(level);
      const pairs = fc.array(fc.tuple(fc.integer({ min: -999, max: 999 }), fc.nat(999)), {
        maxLength: 200,
        size: 'max',
      });
      const property = fc.property(
        pairs,
        fc.constantFrom<any>(Uint8Array, Int8Array, Float32Array),
        (values, Type) => {
          const [a, b] = [0, 1].map((side) =>
            Type.from(values, (pair: number[]) => pair[side] / 3),
          );
          const expected = distance('l2', a, b);
          expect(squaredDistance(a, b)).to.be.closeTo(
            expected,
            Type === Float32Array ? 1e-12 * expected : 0,
          );
        },
      );
      fc.assert(property, { seed: 1, numRuns: 200 });
    });

    it('give all pairs, row by row', () => {
      const [a, b] = [clustered(70, 'uint8')(3), clustered(70, 'uint8', 2)(300)];
      const found = pairwiseDistances(new Uint8Array(a.flat()), new Uint8Array(b.flat()), 70);
      expect([...found]).to.deep.equal(a.flatMap((x) => b.map((y) => distance('l2', x, y))));
    });

    for (const type of STRUCTURE_TYPES) {
      it(`build a ${type} that the best level reads, with equally good results`, async () => {
        for (const dtype of ['uint8', 'float32'] as const) {
          const draw = clustered(37, dtype);
          const twin = await Twin.of({ dimensions: 37, type, dtype }, draw(2000));
          const queries = draw(40);
          expect(await twin.recall(queries)).to.be.at.least(0.95);
          native().forceLevel(usual);
          twin.index = VectorIndex.fromBuffer(twin.index.toBuffer());
          expect(await twin.recall(queries, 10, { checks: Infinity })).to.equal(1);
          native().forceLevel(level);
        }
      });
    }
  });
}

describe('kernel arguments', () => {
  it('may be plain or mixed arrays', () => {
    expect(squaredDistance([1, 2], new Uint8Array([4, 6]))).to.equal(25);
    expect(squaredDistance(new Int8Array([-128]), new Uint8Array([255]))).to.equal(383 ** 2);
  });

  it('are checked', async () => {
    await refuses(() => squaredDistance([1, 2], [1]), 'INVALID_VECTOR', /2 values for b/);
    await refuses(() => squaredDistance([1, 2], [1, NaN]), 'INVALID_VECTOR', /column 1 of b/);
    await refuses(() => pairwiseDistances([1, 2, 3], [1, 2], 2), 'INVALID_VECTOR', /multiple of 2/);
  });
});
