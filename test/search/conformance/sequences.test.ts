import { expect } from 'chai';
import fc from 'fast-check';
import { VectorIndex } from '../../../lib/search';
import { METRICS } from '../../../lib/search/internal';
import { KINDS } from '../support/kinds';
import { Twin } from '../support/model';
import { useFolder } from '../support/process';
import { clustered, range } from '../support/vectors';

const count = fc.oneof(fc.integer({ min: 0, max: 20 }), fc.integer({ min: 200, max: 900 }));
const span = { first: fc.nat(1200), count, stride: fc.constantFrom(1, 3, 0) };
const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom('add', 'addSync'), ...span }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant('remove'), ...span }) },
  {
    weight: 2,
    arbitrary: fc.record({ kind: fc.constantFrom('buffer', 'file', 'mapped'), ...span }),
  },
);
const ID_STYLES = {
  small: (i: number) => i,
  large: (i: number) => 2 ** 40 - i * 2 ** 32,
  text: (i: number) => ['__proto__', '', 'constructor', '\ud800', '1'][i] ?? `id ${i}`,
};

for (const [title, setup] of KINDS) {
  describe(`${title}: random sequences`, () => {
    const pathOf = useFolder();

    it('agrees with a plain model after every step', async () => {
      const setting = fc.record({
        dimensions: fc.constantFrom(2, 5, 33),
        metric: fc.constantFrom(...METRICS),
        dtype: fc.constantFrom('float32' as const, 'uint8' as const, 'int8' as const),
      });
      const steps = fc.array(step, { minLength: 5, maxLength: 14 });
      const style = fc.constantFrom(...Object.values(ID_STYLES));
      const property = fc.asyncProperty(
        setting,
        steps,
        style,
        async (options, sequence, idOf: any) => {
          const draw = clustered(options.dimensions, options.dtype);
          const twin = new Twin({ ...options, ...setup });
          for (const { kind, first, count, stride } of sequence) {
            const ids = range(count).map((i) => idOf(first + i * stride));
            if (kind === 'add' || kind === 'addSync') await twin[kind](draw(count), ids);
            else if (kind === 'remove') await twin.remove(ids);
            else await roundTrip(twin, kind);

            expect(twin.index.ids()).to.deep.equal([...twin.rows.keys()]);
            expect(twin.index.size).to.equal(twin.rows.size);
            for (const id of [idOf(0), idOf(first), idOf(first + 7)]) {
              expect(twin.index.has(id)).to.equal(twin.rows.has(id));
              expect([...(twin.index.get(id) ?? [])]).to.deep.equal(twin.rows.get(id) ?? []);
            }
            expect(await twin.recall(draw(2), 5, { checks: Infinity })).to.equal(1);
            await twin.recall(draw(2), 5, { checks: 50 });
          }
        },
      );
      await fc.assert(property, { seed: 1, numRuns: 15 });
    });

    async function roundTrip(twin: Twin, kind: string) {
      const before = twin.index;
      if (kind === 'buffer') {
        twin.index = VectorIndex.fromBuffer(before.toBuffer());
      } else {
        await before.save(pathOf('índice 索引.nbnn'));
        twin.index = await VectorIndex.load(pathOf('índice 索引.nbnn'), {
          mmap: kind === 'mapped',
        });
      }
      const { size, dimensions, metric, dtype, recall } = before.stats();
      expect(twin.index.stats()).to.include({
        size,
        dimensions,
        metric,
        dtype,
        recall,
        removed: 0,
      });
      before.dispose();
    }

    it('is the same with and without round trips through files', async () => {
      const rows = clustered(9)(4000);
      const twins = [0, 1].map(() => new Twin({ dimensions: 9, ...setup, seed: 4 }));
      for (const [first, end] of [
        [0, 0],
        [0, 2500],
        [2500, 2510],
        [2510, 3300],
        [3300, 4000],
      ]) {
        for (const twin of twins) {
          await twin.add(rows.slice(first, end));
          await twin.remove(range(30, first));
        }
        await roundTrip(twins[1], end % 20 ? 'file' : 'mapped');
        for (const { index } of twins) await index.compact();
        const [plain, reopened] = twins.map(({ index }) => index.searchBatch(rows.slice(0, 30), 8));
        expect(await reopened).to.deep.equal(await plain);
      }
      expect(twins[1].index.toBuffer().equals(twins[0].index.toBuffer())).to.equal(true);
    });
  });
}
