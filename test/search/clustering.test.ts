import { expect } from 'chai';
import { Random } from '../../lib/core/random';
import { kmeans } from '../../lib/search';
import { lloyd, principalAxes } from '../../lib/search/internal';
import { distance, mean, refuses } from './support/model';
import { clustered, range } from './support/vectors';

describe('kmeans', () => {
  const centresOf = (centroids: Float32Array, dimensions: number) =>
    range(centroids.length / dimensions).map((c) =>
      centroids.subarray(dimensions * c, dimensions * (c + 1)),
    );
  const unit = (row: number[]) => row.map((value) => value / Math.hypot(...row));

  for (const metric of ['l2', 'cosine', 'ip'] as const) {
    it(`gives each vector its nearest centroid, which is its cluster's mean, under ${metric}`, async () => {
      const rows = clustered(6)(1500);
      const found = await kmeans(rows, 12, { dimensions: 6, metric });
      const centres = centresOf(found.centroids, 6);
      expect(centres).to.have.length(12);
      const nearest = rows.map((row) => {
        const distances = centres.map((centre) => distance(metric, row, centre));
        return distances.indexOf(Math.min(...distances));
      });
      expect([...found.assignments]).to.deep.equal(nearest);
      centres.forEach((centre, c) => {
        const members = rows
          .filter((_, i) => nearest[i] === c)
          .map((row) => (metric === 'cosine' ? unit(row) : row));
        const middle = range(6).map((d) => mean(members.map((row) => row[d])));
        expect(distance('l2', centre, metric === 'l2' ? middle : unit(middle))).to.be.below(1e-10);
      });
    });
  }

  it('finds every planted cluster, the same at any number of threads', async () => {
    const random = new Random(4);
    const planted = range(40).map(() => range(16).map(() => 10 * random.gaussian()));
    const labels = range(60_000).map(() => random.below(40));
    const values = Float32Array.from(
      labels.flatMap((label) => planted[label].map((value) => value + random.gaussian())),
    );
    const found = await kmeans(values, 40, { dimensions: 16, seed: 3, threads: 1 });
    expect(new Set(found.assignments).size).to.equal(40);
    expect(new Set(labels.map((label, i) => `${label} ${found.assignments[i]}`)).size).to.equal(40);
    expect(await kmeans(values, 40, { dimensions: 16, seed: 3, threads: 3 })).to.deep.equal(found);
  });

  it('clusters many vectors about as well as Lloyd does in the end', async () => {
    const [dimensions, k] = [64, 200];
    const rows = Float32Array.from(clustered(dimensions)(20_000).flat());
    const errorOf = ({ centroids, assignments }: any) =>
      rows.reduce((sum, value, i) => {
        const centre = assignments[Math.floor(i / dimensions)] * dimensions + (i % dimensions);
        return sum + (value - centroids[centre]) ** 2;
      }, 0);
    const found = await kmeans(rows, k, { dimensions, threads: 1 });
    expect(await kmeans(rows, k, { dimensions, threads: 3 })).to.deep.equal(found);
    expect(new Set(found.assignments).size).to.equal(k);
    const converged = await lloyd(rows, dimensions, k, { iterations: 40 });
    expect(errorOf(found)).to.be.below(1.01 * errorOf(converged));
  });

  it('parts vectors that 8 bits cannot, and has k centroids even for equal ones', async () => {
    const values = [0, 0, 1000, 0.001, 1000, 0.002, 1000, 0.003];
    expect(new Set((await kmeans(values, 4, { dimensions: 2 })).assignments).size).to.equal(4);
    const { centroids, assignments } = await kmeans([7, 7, 7, 9], 3, { dimensions: 1 });
    expect(centroids).to.have.length(3);
    expect(Array.from(assignments, (c) => centroids[c])).to.deep.equal([7, 7, 7, 9]);
  });

  it('names what is wrong', async () => {
    const dimensions = 2;
    const refusesTo = (k: number, options: any, code: string, message?: RegExp) =>
      refuses(() => kmeans([1, 2, 3, 4], k, options), code, message);
    await refusesTo(3, { dimensions }, 'INVALID_ARGUMENT', /more clusters than vectors/);
    await refusesTo(0, { dimensions }, 'INVALID_ARGUMENT', /for k/);
    await refusesTo(1, {}, 'INVALID_ARGUMENT', /dimensions/);
    await refusesTo(1, { dimensions, metrik: 'l2' }, 'INVALID_ARGUMENT', /metrik/);
    await refusesTo(1, { dimensions: 3 }, 'INVALID_VECTOR');
    await refusesTo(1, { dimensions, signal: AbortSignal.abort() }, 'ABORTED');
    await refuses(() => kmeans([1, NaN], 1, { dimensions }), 'INVALID_VECTOR', /NaN/);
  });
});

describe('lloyd', () => {
  for (const [dtype, Type] of [
    ['uint8', Uint8Array],
    ['float32', Float32Array],
  ] as const) {
    it(`ends with ${dtype} centroids at the means of their nearest rows`, async () => {
      const rows = clustered(6, dtype)(2000);
      const { centroids, assignments } = await lloyd(new Type(rows.flat()), 6, 12, {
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
    const { centroids } = await lloyd(values, 1, 50);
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
