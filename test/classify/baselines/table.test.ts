import { expect } from 'chai';
import fc from 'fast-check';
import { Table } from '../../../lib/classify/baselines/table';
import { Random } from '../../../lib/core/random';
import { atEachLevel, expectFailure } from '../../images/helpers';
import { dot, gaussians, largestDifference, rowsOf, sum } from './plain';

const KERNELS = {
  linear: dot,
  intersection: (a: number[], b: number[]) => sum(a.map((value, i) => Math.min(value, b[i]))),
};

describe('Table', () => {
  atEachLevel(() => {
    for (const kernel of ['linear', 'intersection'] as const) {
      it(`gives the ${kernel} kernel of every pair of rows`, async () => {
        const size = fc.integer({ min: 1, max: 15 });
        const length = fc.constantFrom(1, 3, 16, 17, 100, 1024, 2100);
        const property = fc.asyncProperty(size, size, length, async (rows, columns, dimensions) => {
          const random = new Random(rows + columns);
          const [a, b] = [rows, columns].map((count) => gaussians(count * dimensions, random));
          const gram = await Table.of(a, dimensions).gram(Table.of(b, dimensions), kernel, {});
          const wanted = rowsOf(a, dimensions).flatMap((row) =>
            rowsOf(b, dimensions).map((other) => KERNELS[kernel](row, other)),
          );
          expect(largestDifference(gram, wanted)).to.be.below(1e-3);
        });
        await fc.assert(property, { seed: 1, numRuns: 12 });
      });
    }

    it('combines rows', async () => {
      const [rows, factors] = [140 * 1100, 7 * 140].map((n) => gaussians(n, new Random(n)));
      const combined = await Table.of(rows, 1100).combine(factors, {});
      const wanted = rowsOf(factors, 140).flatMap((ofRow) =>
        Array.from({ length: 1100 }, (_, d) => sum(ofRow.map((f, i) => f * rows[i * 1100 + d]))),
      );
      expect(combined.count).to.equal(7);
      expect(largestDifference(combined.toArray(), wanted)).to.be.below(1e-4);
    });
  });

  it('fills both halves of its own Gram matrix, at any thread count', async () => {
    const values = gaussians(300 * 20, new Random(1));
    const table = Table.of(values, 20);
    const wanted = await table.gram(Table.of(values, 20), 'linear', { threads: 1 });
    expect(largestDifference(await table.gram(table, 'linear', { threads: 3 }), wanted)).to.equal(
      0,
    );
  });

  it('may be disposed of while a job reads it', async () => {
    const table = Table.of(new Float32Array(200 * 500).fill(2), 500);
    const pending = table.gram(table, 'linear', {});
    table[Symbol.dispose]();
    expect(new Set(await pending)).to.deep.equal(new Set([2000]));
  });

  it('refuses what does not fit', async () => {
    const table = Table.of(new Float32Array(6), 3);
    expect(() => table.append(new Float32Array(3))).to.throw('full');
    expect(() => Table.of(new Float32Array(7), 3)).to.throw();
    expect(() => Table.empty(2 ** 40, 2 ** 40)).to.throw('impossible size');
    await expectFailure(table.gram(Table.empty(1, 4), 'linear', {}), 'INVALID_ARGUMENT', 'differ');
    await expectFailure(table.combine(new Float32Array(3), {}), 'INVALID_ARGUMENT', 'factors');
  });
});
