import { expect } from 'chai';
import { VectorIndex } from '../../../lib/search';
import { METRICS } from '../../../lib/search/internal';
import { KINDS } from '../support/kinds';
import { mean, rowOf, Twin } from '../support/model';
import { clustered, range } from '../support/vectors';

for (const [title, kind] of KINDS) {
  describe(`${title}: results`, () => {
    const least = kind.type === 'flat' ? 1 : 0.95;

    for (const metric of METRICS) {
      for (const dtype of ['float32', 'uint8', 'int8'] as const) {
        it(`meets the recall for ${metric} on ${dtype}, and is exact on request`, async () => {
          const draw = clustered(20, dtype);
          const twin = await Twin.of({ dimensions: 20, ...kind, metric, dtype }, draw(5000));
          expect(await twin.recall(draw(60))).to.be.at.least(least);
          expect(await twin.approximateRecall(draw(20), 10, { checks: 3500 })).to.be.at.least(
            least,
          );
          expect(await twin.recall(draw(10), 10, { checks: Infinity })).to.equal(1);
          expect([...twin.index.get(77)!]).to.deep.equal(twin.rows.get(77));
        });
      }
    }

    for (const dimensions of [1, 3, 17, 100, 1537]) {
      it(`works in ${dimensions} dimensions`, async () => {
        for (const dtype of ['float32', 'uint8'] as const) {
          const draw = clustered(dimensions, dtype);
          const twin = await Twin.of(
            { dimensions, ...kind, dtype },
            draw(dimensions > 100 ? 300 : 2500),
          );
          expect(await twin.recall(draw(40))).to.be.at.least(least);
        }
      });
    }

    it('returns as many results as exist', async () => {
      const twin = new Twin({ dimensions: 2, ...kind });
      for (const size of range(4)) {
        for (const k of [0, 1, 2, 1000, Infinity]) {
          expect(await twin.recall(clustered(2)(3), k)).to.equal(1);
        }
        await twin.add([[size, 1]]);
      }
      expect([...(await twin.index.searchBatch([], 3)).offsets]).to.deep.equal([0]);
    });

    for (const dtype of ['float32', 'uint8'] as const) {
      describe(`with 22,000 ${dtype} vectors`, () => {
        const draw = clustered(12, dtype);
        const rows = draw(22_000);
        const queries = draw(100);
        let twin: Twin;
        before(async () => (twin = await Twin.of({ dimensions: 12, ...kind, dtype }, rows)));

        it('meets the recall for any k', async () => {
          expect(await twin.approximateRecall(queries, 1)).to.be.at.least(least);
          expect(await twin.recall(queries.slice(0, 30), 50)).to.be.at.least(least);
          expect(
            await twin.approximateRecall(queries.slice(0, 10), 50, { checks: 12_000 }),
          ).to.be.at.least(least);
          expect(await twin.recall(queries.slice(0, 10), 700)).to.be.at.least(least);
          expect(await twin.recall(queries.slice(0, 1), 30_000)).to.equal(1);
        });

        it('meets the recall for queries from elsewhere', async () => {
          expect(await twin.recall(clustered(12, dtype, 99)(80))).to.be.at.least(least);
        });

        it('gives k results under the smallest budget, and better ones under more', async () => {
          const [few, many] = [{ checks: 1 }, { checks: 8000 }];
          const some = queries.slice(0, 20);
          expect(await twin.recall(some, 400, few)).to.be.at.most(
            await twin.recall(some, 400, many),
          );
          expect(await twin.approximateRecall(some, 10, many)).to.be.at.least(0.99);
        });

        for (const every of [2, 9, 1000]) {
          it(`honours a filter that passes 1 in ${every}`, async () => {
            const passes = (id: number) => id % every === 1;
            const some = queries.slice(0, 30);
            for (const filter of [passes, new Set(range(rows.length).filter(passes))]) {
              const batch = await twin.index.searchBatch(some, 10, { filter });
              const scores = some.flatMap((query, i) => [
                twin.score(query, 10, twin.index.search(query, 10, { filter }), passes),
                twin.score(query, 10, rowOf(batch, i), passes),
              ]);
              expect(mean(scores)).to.be.at.least(least);
            }
          });
        }

        it('returns what lies within a radius', async () => {
          for (const inside of [1, 30, 400]) {
            const shares = queries.slice(0, 40).map((query) => {
              const radius = twin.truth(query, inside).at(-1)!.distance * (1 + 1e-9);
              const { distances } = twin.index.search(query, Infinity, { radius });
              expect(Math.max(...distances)).to.be.at.most(radius);
              return Math.min(1, distances.length / inside);
            });
            expect(mean(shares)).to.be.at.least(least);
          }
          const none = await twin.index.searchBatch(queries, 5, { radius: -1 });
          expect(none.offsets.at(-1)).to.equal(0);
        });

        it('gives the same bytes and results at any thread count', async () => {
          const results = [];
          for (const threads of [1, 3]) {
            const index = new VectorIndex({ dimensions: 12, ...kind, dtype, threads });
            await index.add(rows.slice(0, 6000));
            await index.add(rows.slice(6000, 6600));
            await index.compact();
            results.push([
              index.toBuffer().toString('base64'),
              await index.searchBatch(queries, 7),
            ]);
          }
          expect(results[0]).to.deep.equal(results[1]);
        });
      });
    }
  });
}
