import { expect } from 'chai';
import { Table } from '../../../lib/classify/baselines/table';
import { Random } from '../../../lib/core/random';
import { native, runJob, type SvmProblem } from '../../../lib/native';
import { atEachLevel, expectFailure } from '../../images/helpers';
import { dot, gaussians, largestDifference, rowsOf, sum } from './plain';

const COUNT = 90;
const DIMENSIONS = 7;
const classes = Uint32Array.from({ length: COUNT }, (_, i) => i % 3);
const costs = Float64Array.from(classes, (number) => 0.5 + number);
const margins = Float64Array.from(classes, (number) => 1 + number / 2);
const values = gaussians(COUNT * DIMENSIONS, new Random(3)).map(
  (value, i) => value + (i % DIMENSIONS === classes[Math.floor(i / DIMENSIONS)] ? 2 : 0),
);
const withBias = rowsOf(values, DIMENSIONS).map((row) => [...row, 1]);

function solve(changes: Partial<SvmProblem> = {}, threads = 2) {
  const samples = Table.of(values, DIMENSIONS).handle;
  const problem = {
    samples,
    isGram: false,
    classes,
    classCount: 3,
    costs,
    margins,
    tolerance: 1e-4,
    seed: 0,
  };
  return runJob({ threads }, (job) => native().solveSvm({ ...problem, ...changes }, job));
}

// A feasible dual point whose value meets the primal one proves that both are optimal.
function expectOptimal(coefficients: Float32Array) {
  rowsOf(coefficients, COUNT).forEach((ofClass, positive) => {
    const signs = Array.from(classes, (number) => (number === positive ? 1 : -1));
    const alphas = ofClass.map((coefficient, i) => coefficient * signs[i]);
    alphas.forEach((alpha, i) => expect(alpha).to.be.within(0, costs[i]));
    const w = withBias[0].map((_, d) => sum(ofClass.map((factor, i) => factor * withBias[i][d])));
    const loss = sum(
      withBias.map((x, i) => costs[i] * Math.max(0, margins[i] - signs[i] * dot(w, x))),
    );
    const [primal, dual] = [dot(w, w) / 2 + loss, dot(alphas, [...margins]) - dot(w, w) / 2];
    expect(dual / primal).to.be.closeTo(1, 1e-3);
  });
}

describe('the SVM solver', () => {
  atEachLevel(() => {
    it('finds the optimum from vectors', async () => expectOptimal(await solve()));

    it('finds the optimum from their Gram matrix', async () => {
      const table = Table.of(values, DIMENSIONS);
      const gram = Table.of(await table.gram(table, 'linear', {}), COUNT);
      expectOptimal(await solve({ samples: gram.handle, isGram: true }));
    });
  });

  it('gives the same result at any thread count', async () => {
    expect(largestDifference(await solve({}, 1), await solve({}, 3))).to.equal(0);
  });

  it('ends on identical samples of different classes', async () => {
    const samples = Table.of(new Float32Array(COUNT).fill(1), 1).handle;
    const coefficients = await solve({ samples, costs: costs.map(() => 1e9) });
    expect(coefficients.every(Number.isFinite)).to.equal(true);
  });

  it('refuses parts that do not match', async () => {
    await expectFailure(solve({ classes: classes.subarray(1) }), 'INVALID_ARGUMENT', 'class');
    await expectFailure(solve({ isGram: true }), 'INVALID_ARGUMENT', 'square');
    await expectFailure(solve({ costs: costs.map(() => NaN) }), 'INVALID_ARGUMENT', 'cost');
  });
});
