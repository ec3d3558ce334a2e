import { expect } from 'chai';
import {
  expectation,
  fitMixture,
  type Mixture,
  openMixture,
} from '../../../lib/classify/baselines/encodings/mixture';
import { cellsAt } from '../../../lib/classify/baselines/encodings/pyramid';
import { Table } from '../../../lib/classify/baselines/table';
import { Run } from '../../../lib/classify/run';
import { Random } from '../../../lib/core/random';
import { native, runJob } from '../../../lib/native';
import { atEachLevel, expectFailure } from '../../images/helpers';
import {
  dot,
  fisherGradient,
  gaussians,
  largestDifference,
  posteriors,
  randomMixture,
  rowsOf,
  sum,
} from './plain';

const SHAPES = [
  [1, 1],
  [3, 17],
  [16, 16],
  [70, 5],
];
const OPTIONS = { varianceFloor: 1e-4, maxIterations: 40, tolerance: 1e-6 };

const encode = (mixture: Mixture, points: Float32Array, cells: Uint32Array, levels: number) =>
  runJob({}, (job) => native().fisherVector(openMixture(mixture), points, cells, levels, job));

function plainCell(mixture: Mixture, points: number[][], dimensions: number): number[] {
  const roots = fisherGradient(mixture, points).map((e) => Math.sign(e) * Math.sqrt(Math.abs(e)));
  const blocks = rowsOf(roots, dimensions);
  const damping = (0.05 * dot(roots, roots)) / blocks.length || 1;
  return blocks.flatMap((block) => block.map((e) => e / Math.sqrt(dot(block, block) + damping)));
}

describe('mixtures of Gaussians', () => {
  atEachLevel(() => {
    it('sum posteriors and moments as the formulas do', async () => {
      for (const [size, dimensions] of SHAPES) {
        const random = new Random(size);
        const mixture = randomMixture(size, dimensions, random);
        const values = gaussians(101 * dimensions, random);
        const points = rowsOf(values, dimensions);
        const plain = points.map((point) => posteriors(mixture, point));
        const moment = (power: number) =>
          Array.from(mixture.means, (mean, i) => {
            const shares = plain.map(({ shares }) => shares[Math.floor(i / dimensions)]);
            const terms = points.map((point) => (point[i % dimensions] - mean) ** power);
            return dot(
              shares.map((q) => (q > 0.01 / size ? q : 0)),
              terms,
            );
          });
        const sums = await expectation(mixture, Table.of(values, dimensions), {});
        expect(sums.logLikelihood).to.be.closeTo(sum(plain.map((p) => p.logLikelihood)), 1e-3);
        expect(
          largestDifference(
            sums.masses,
            rowsOf(moment(0), dimensions).map(([q]) => q),
          ),
        ).to.be.below(1e-3);
        expect(largestDifference(sums.first, moment(1))).to.be.below(1e-3);
        expect(largestDifference(sums.second, moment(2))).to.be.below(1e-3);
      }
    });

    it('give Fisher vectors as the formulas do, with an empty cell', async () => {
      for (const [size, dimensions] of SHAPES) {
        const random = new Random(size);
        const mixture = randomMixture(size, dimensions, random);
        const values = gaussians(150 * dimensions, random);
        const positions = Float32Array.from(
          { length: 300 },
          (_, i) => random.next() * (i % 2 ? 1 : 0.7),
        );
        const points = rowsOf(values, dimensions);
        const wanted = [1, 2, 4].flatMap((side) => {
          const cellOf = (i: number) =>
            Math.floor(positions[2 * i + 1] * side) * side + Math.floor(positions[2 * i] * side);
          const level = Array.from({ length: side * side }, (_, cell) =>
            plainCell(
              mixture,
              points.filter((_, i) => cellOf(i) === cell),
              dimensions,
            ),
          ).flat();
          const length = Math.sqrt(3 * dot(level, level));
          return level.map((value) => value / length);
        });
        const found = await encode(mixture, values, cellsAt(2, positions), 2);
        expect(largestDifference(found, wanted)).to.be.below(2e-4);
      }
    });

    it('stay inside their memory whatever the points are', async () => {
      const mixture = randomMixture(3, 1, new Random(0));
      const points = Float32Array.of(NaN, Infinity, 1e30, -1e30);
      expect(await encode(mixture, points, new Uint32Array(4), 0)).to.have.length(6);
    });
  });

  const random = new Random(5);
  const drawn = Float32Array.from({ length: 2 * 9000 }, (_, i) => {
    if (i % 2 === 1) return 7;
    return i % 6 === 0 ? -2 + 0.5 * random.gaussian() : 2 + random.gaussian();
  });
  const fit = (centres: number[], threads = 2) =>
    fitMixture(Table.of(drawn, 2), Float32Array.from(centres), OPTIONS, new Run({ threads }));

  it('are recovered from their own points, with a constant dimension', async () => {
    const { weights, means, variances } = await fit([-1, 7, 0, 7]);
    expect(largestDifference(weights, [1 / 3, 2 / 3])).to.be.below(0.01);
    expect(largestDifference(means, [-2, 7, 2, 7])).to.be.below(0.05);
    expect(largestDifference(variances, [0.25, 1e-4, 1, 1e-4])).to.be.below(0.06);
  });

  it('replace a Gaussian that no point needs', async () => {
    const { means } = await fit([0, 7, 500, 7]);
    expect(largestDifference(means, [-2, 7, 2, 7])).to.be.below(0.05);
  });

  it('are the same at any thread count', async () => {
    expect(await fit([-1, 7, 0, 7], 1)).to.eql(await fit([-1, 7, 0, 7], 3));
  });

  it('refuse parts that do not match', async () => {
    const mixture = randomMixture(2, 3, new Random(0));
    expect(() => openMixture({ ...mixture, variances: new Float32Array(6) })).to.throw('positive');
    expect(() => openMixture({ ...mixture, means: new Float32Array(5) })).to.throw('size');
    const point = new Float32Array(3);
    await expectFailure(encode(mixture, point, new Uint32Array(2), 0), 'INVALID_ARGUMENT', 'match');
    await expectFailure(encode(mixture, point, Uint32Array.of(4), 1), 'INVALID_ARGUMENT', 'grid');
  });
});
