import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import { VectorIndex } from '../../../lib/search';
import { INDEX_TYPES } from '../../../lib/search/internal';
import { refuses, rowOf, Twin } from '../support/model';
import { clustered, range } from '../support/vectors';

const draw = clustered(16);
const rows = draw(20_000);
const flat = (part: number[][]) => new Float32Array(part.flat());

for (const type of INDEX_TYPES) {
  describe(`${type}: concurrent calls`, () => {
    const create = () => new VectorIndex({ dimensions: 16, type });

    it('shows the index before an add or after it, never half of it', async () => {
      const index = create();
      await index.add(rows.slice(0, 3000));
      const look = () => [
        index.size,
        index.has(5000),
        index.get(2999),
        index.search(rows[5000], 5),
      ];
      const before = look();
      const seen = [];
      let done = false;
      const adding = index.add(rows.slice(3000, 9000), range(6000, 2000).reverse());
      adding.finally(() => (done = true));
      for (; !done; await setImmediate()) seen.push(look());
      const states = [JSON.stringify(before), JSON.stringify(look())];
      expect(seen.length).to.be.above(1);
      expect(seen.filter((state) => !states.includes(JSON.stringify(state)))).to.deep.equal([]);
    });

    it('runs promised calls in the order made', async () => {
      const index = create();
      const nearest = async () => rowOf(await index.searchBatch([rows[0]], 1), 0).ids;
      const results = await Promise.all([
        nearest(),
        index.add(rows.slice(0, 2000)).then((ids) => ids.length),
        nearest(),
        index.remove([0]),
        index.add([rows[0]]),
        nearest(),
      ]);
      expect(results).to.deep.equal([[], 2000, [0], 1, [2000], [2000]]);
    });

    it('lets a synchronous write pass a pending read, but not a pending write', async () => {
      const index = create();
      const adding = index.add(rows.slice(0, 2000));
      await refuses(() => index.addSync([rows[0]]), 'BUSY');
      await refuses(() => index.removeSync([0]), 'BUSY');
      await adding;
      const reading = index.searchBatch([rows[3]], 1, { filter: [3, 4] });
      index.addSync([rows[9]], [3]);
      index.removeSync([3, 4]);
      expect(rowOf(await reading, 0)).to.deep.equal({ ids: [3], distances: [0] });
    });

    it('is unchanged and usable after an abort', async () => {
      const twin = await Twin.of({ dimensions: 16, type }, rows.slice(0, 500));
      const before = twin.index.toBuffer();
      for (const turns of [0, 1, 2]) {
        const controller = new AbortController();
        const { signal } = controller;
        const calls = [
          twin.index.add(rows, range(rows.length).reverse(), { signal }),
          twin.index.searchBatch(rows, 10, { signal }),
          twin.index.tune({ signal }),
        ].map((call) => refuses(() => call, 'ABORTED'));
        for (let turn = 0; turn < turns; turn++) await setImmediate();
        controller.abort();
        await Promise.all(calls);
        expect(twin.index.toBuffer().equals(before)).to.equal(true);
      }
      await twin.add(rows.slice(500, 900));
      expect(await twin.recall(draw(10))).to.equal(1);
    });

    it('survives a buffer that is transferred during the call', async () => {
      const index = create();
      const values = flat(rows);
      const adding = index.add(values).catch((error) => error.code);
      await Promise.resolve();
      structuredClone(values.buffer, { transfer: [values.buffer] });
      const outcome = await adding;
      expect(index.size).to.equal(outcome === 'INVALID_VECTOR' ? 0 : outcome.length);
    });

    it('finishes earlier calls when it is disposed, and refuses later ones', async () => {
      const index = create();
      const calls = [index.add(rows.slice(0, 3000)), index.searchBatch([rows[1]], 1)] as const;
      index[Symbol.dispose]();
      await refuses(() => index.search(rows[0], 1), 'DISPOSED');
      await refuses(() => index.add([rows[0]]), 'DISPOSED');
      await refuses(() => index.size, 'DISPOSED');
      expect(rowOf((await Promise.all(calls))[1], 0).ids).to.deep.equal([1]);
      index.dispose();
    });

    it('goes on after a filter that throws, or that calls the index', async () => {
      const index = create();
      await index.add(rows.slice(0, 3000));
      const failure = new Error('from the filter');
      const throwing = () => {
        throw failure;
      };
      expect(() => index.search(rows[0], 3, { filter: throwing })).to.throw(failure);
      expect(await index.searchBatch([rows[0]], 3, { filter: throwing }).catch((e) => e)).to.equal(
        failure,
      );
      const meddling = (id: number) =>
        index.search(rows[id], 1).ids.length + index.removeSync(id) > 0;
      const expected = index.search(rows[0], 3, { checks: Infinity });
      expect(index.search(rows[0], 3, { filter: meddling, checks: Infinity })).to.deep.equal(
        expected,
      );
      expect(index.has(0)).to.equal(false);
    });
  });
}
