import { expect } from 'chai';
import { Random } from '../../../lib/core/random';
import { KINDS } from '../support/kinds';
import { eventually, Twin } from '../support/model';
import { clustered, range, type Row } from '../support/vectors';

const SIZE = 5000;

/** Each turns an ordinary row, and its number, into an awkward one. */
const DISTORTIONS: Record<string, (row: Row, i: number) => Row> = {
  'far from the origin': (row) => row.map((value) => value + 10_000),
  'on a line far from the origin': (row, i) => row.map((_, d) => (d === 1 ? i : 10_000)),
  'in two distant crowds': (row, i) => row.map((value) => value + (i % 2 ? 1e5 : -1e5)),
  'with one dimension on a far larger scale': (row) => [row[0] * 1e5, ...row.slice(1)],
  'with a few huge outliers': (row, i) => (i % 1000 === 7 ? row.map((value) => value * 1e30) : row),
  'that are tiny': (row) => row.map((value) => value * 1e-25),
  'of very unequal length': (row, i) => row.map((value) => value * 10 ** (((i * 37) % 100) / 25)),
};

function missingSelves(twin: Twin, ids: number[]) {
  return ids.filter((id) => twin.index.search(twin.rows.get(id)!, 1).distances[0] !== 0);
}

for (const [title, kind] of KINDS) {
  describe(`${title}: hard data`, () => {
    const least = kind.type === 'flat' ? 1 : 0.95;

    for (const [name, distort] of Object.entries(DISTORTIONS)) {
      it(`finds vectors ${name}`, async () => {
        const rows = clustered(10)(SIZE + 40).map((row, i) => distort(row, i).map(Math.fround));
        const queries = new Random(1).shuffled(rows).slice(0, 40);
        const held = new Set(queries);
        for (const metric of ['l2', 'cosine', 'ip'] as const) {
          const twin = await Twin.of(
            { dimensions: 10, ...kind, metric },
            rows.filter((row) => !held.has(row)),
          );
          expect(await twin.recall(queries), metric).to.be.at.least(least);
          // By default a scan may stand in, once for each of two searches. Under a budget none does.
          for (const [options, scans] of [
            [{}, 80],
            [{ checks: 1000 }, 0],
          ] as const) {
            const { work } = await twin.index.searchBatch(queries, 10, { ...options, work: true });
            expect(work!.scans, metric).to.be.at.most(scans);
            expect(work!.examined / 40, metric).to.be.at.most(3 * SIZE);
          }
          await twin.recall(queries.slice(0, 5), 10, { checks: 1000 });
        }
      });
    }

    for (const dtype of ['float32', 'int8'] as const) {
      it(`copes with thousands of identical ${dtype} vectors, and keeps them in order`, async () => {
        const draw = clustered(24, dtype);
        const same = new Array(24).fill(0);
        const rows = draw(6000).map((row, i) => (i % 2 ? row : same));
        const twin = await Twin.of({ dimensions: 24, ...kind, dtype }, rows.slice(0, 5000));
        await twin.add(rows.slice(5000));
        expect(twin.index.search(same, 4).ids).to.deep.equal([0, 2, 4, 6]);
        expect(twin.index.search(same, 3000).distances.at(-1)).to.equal(0);
        expect(
          missingSelves(
            twin,
            range(3000).map((i) => 2 * i + 1),
          ),
        ).to.deep.equal([]);
        await twin.remove([0, 4]);
        expect(twin.index.search(same, 3).ids).to.deep.equal([2, 6, 8]);
      });

      it(`holds nothing but one ${dtype} vector, repeated`, async () => {
        const twin = await Twin.of(
          { dimensions: 3, ...kind, dtype },
          new Array(SIZE).fill([1, 2, 3]),
        );
        expect(twin.index.search([0, 0, 0], 3)).to.deep.equal({
          ids: [0, 1, 2],
          distances: [14, 14, 14],
        });
      });
    }

    it('finds the copies of a query under a tiny radius', async () => {
      // Long lists of unequal spread, of which a search begins with few.
      const rows = clustered(10)(SIZE).map((row, i) =>
        row.map((value) => Math.fround(value * (1 + (i % 7) / 3))),
      );
      const { index } = await Twin.of({ dimensions: 10, ...kind, lists: 12 }, rows);
      const { offsets } = await index.searchBatch(rows, 1, { radius: 0, reach: 0.05 });
      expect(offsets.at(-1)! / SIZE).to.be.at.least(0.995);
    });

    it('keeps its recall as sorted vectors arrive one by one', async () => {
      const draw = clustered(10);
      const twin = new Twin({ dimensions: 10, ...kind });
      for (const row of draw(6000).sort((a, b) => a[0] - b[0])) twin.addSync([row]);
      expect(await twin.recall(draw(80))).to.be.at.least(least);
      await twin.index.compact();
      expect(await twin.approximateRecall(draw(20), 10, { checks: 3000 })).to.be.at.least(least);
      expect(missingSelves(twin, range(6000))).to.deep.equal([]);
    });

    it('keeps its recall for new families, where vectors arrive in tight ones', async () => {
      const random = new Random(3);
      const normal = (scale: number) =>
        range(24).map((d) => (scale * random.gaussian()) / (1 + d / 6));
      const family = (size: number) => {
        const centre = normal(1);
        return range(size).map(() => normal(0.3).map((noise, d) => Math.fround(centre[d] + noise)));
      };
      const rows = range(500).flatMap(() => family(50));
      const twin = await Twin.of({ dimensions: 24, ...kind }, rows);
      const queries = range(200).flatMap(() => family(1));
      expect(await twin.recall(queries)).to.be.at.least(least);
      const { work } = await twin.index.searchBatch(queries, 10, { work: true });
      expect(work!.examined / queries.length).to.be.at.most(1.1 * rows.length);
    });

    it('keeps its recall when a new distribution arrives', async () => {
      const twin = await Twin.of({ dimensions: 16, ...kind }, clustered(16)(SIZE));
      const other = clustered(16, 'float32', 5);
      for (const shift of [3, 5000]) {
        const draw = (count: number) =>
          other(count).map((row) => row.reverse().map((value) => Math.fround(value + shift)));
        const first = twin.index.size;
        await twin.add(draw(600));
        expect(await twin.recall(draw(50))).to.be.at.least(least);
        expect(missingSelves(twin, range(600, first))).to.deep.equal([]);
      }
    });

    it('gives k results when 95% are removed', async () => {
      const draw = clustered(10);
      const twin = await Twin.of({ dimensions: 10, ...kind }, draw(8000));
      const doomed = new Random(2).shuffled(range(8000));
      for (const [first, end] of [
        [0, 1500],
        [1500, 7600],
      ]) {
        await twin.remove(doomed.slice(first, end));
        expect(await twin.recall(draw(50))).to.be.at.least(least);
      }
    });

    it('stays level when its content is replaced again and again', async () => {
      const draw = clustered(10, 'uint8');
      const twin = await Twin.of({ dimensions: 10, ...kind, dtype: 'uint8' }, draw(2000));
      const { bytes } = twin.index.stats();
      for (let done = 0; done < 10_000; done += 100) {
        const ids = range(100, done % 2000);
        if (done % 200 === 0) await twin.remove(ids);
        await twin.add(draw(100), ids);
      }
      await eventually(() => twin.index.stats().bytes < 2 * bytes);
      expect(await twin.recall(draw(50))).to.be.at.least(least);
      expect(missingSelves(twin, range(2000))).to.deep.equal([]);
    });
  });
}
