import { expect } from 'chai';
import { Random } from '../../lib/core/random';
import { kmeans, principalAxes } from '../../lib/search/internal';
import { distance, mean } from './support/model';
import { clustered, range } from './support/vectors';

describe('kmeans', () => {
  for (const [dtype, Type] of [
    ['uint8', Uint8Array],
    ['float32', Float32Array],
  ] as const) {
    it(`ends with ${dtype} centroids at the means of their nearest rows`, async () => {
      const rows = clustered(6, dtype)(2000);
      const { centroids, assignments } = await kmeans(new Type(rows.flat()), 6, 12, {
        iterations: 60,
      });
      const centres = range(12).map((c) => centroids.subarray(6 * c, 6 * c + 6));
      centres.forEach((centre, c) => {
        const members = rows.filter((_, i) => assignments[i] === c);
        const expected = range(6).map((d) => mean(members.map((row) => row[d])));
        expect(distance('l2', centre, expected)).to.be.below(1e-3);
      });
      const isNearest = rows.map((row, i) => {
        const distances = centres.map((centre) => distance('l2', row, centre));
        return Number(distances[assignments[i]] === Math.min(...distances));
      });
      expect(mean(isNearest)).to.be.above(0.98);
    });
  }

  it('gives no more centroids than there are distinct rows', async () => {
    const values = Uint8Array.from(range(300), (i) => (i < 2 ? 10 * i : 200));
    const { centroids } = await kmeans(values, 1, 50);
    expect([...centroids].sort((a, b) => a - b)).to.deep.equal([0, 10, 200]);
  });
});

describe('principalAxes', () => {
  it('finds planted directions and their variances, beside constant dimensions', async () => {
    const random = new Random(3);
    const rows = range(4000).flatMap(() => {
      const [u, v] = [10 * random.gaussian(), 3 * random.gaussian()];
      return [0.6 * u - 0.8 * v + 50, 0.8 * u + 0.6 * v, ...new Array(58).fill(7)];
    });
    const { mean: centre, axes, variances } = await principalAxes(new Float32Array(rows), 60, 4);
    expect(centre[0]).to.be.closeTo(50, 0.5);
    expect(Math.abs(0.6 * axes[0] + 0.8 * axes[1])).to.be.closeTo(1, 1e-3);
    expect(Math.abs(-0.8 * axes[60] + 0.6 * axes[61])).to.be.closeTo(1, 1e-3);
    [100, 9, 0, 0].forEach((value, i) =>
      expect(variances[i]).to.be.closeTo(value, 0.08 * value + 1e-3),
    );
    expect(distance('l2', axes.subarray(120, 180), axes.subarray(180))).to.be.closeTo(2, 1e-4);
  });
});
