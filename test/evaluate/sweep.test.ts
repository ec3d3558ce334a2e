import { expect } from 'chai';
import { train, type TrainOptions } from '../../lib/classify';
import { type Evaluation, evaluate } from '../../lib/evaluate';
import {
  sweep,
  type SweepOptions,
  type SweepPoint,
  type Variations,
} from '../../lib/evaluate/sweep';
import { expectFailure } from '../images/helpers';
import { QUICK, useShapes } from '../report/shapes';

describe('sweep', () => {
  const shapes = useShapes();

  async function run(candidates: TrainOptions[], vary: Variations, options?: SweepOptions) {
    const points: SweepPoint[] = [];
    const quick = candidates.map((candidate) => ({ ...QUICK, ...candidate }));
    for await (const point of sweep([shapes], quick, vary, options)) points.push(point);
    return points;
  }

  const cases: [TrainOptions, Variations][] = [
    // What training chose would depend on the k that it was given.
    [
      { method: 'local-nbnn', position: 1, colour: false, blur: 'scaled' },
      { k: [1, 20], step: [5, 9] },
    ],
    [{ method: 'bow-knn' }, { words: [8, 30], knnK: [1, 5] }],
    [
      { method: 'bow-svm', words: 20 },
      { lambda: [1e-4, 10], normalize: ['l2', 'root'] },
    ],
  ];
  for (const [candidate, vary] of cases) {
    it(`gives ${candidate.method} the results of separate runs`, async () => {
      const points = await run([candidate], vary);
      expect(new Set(points.map(({ values }) => JSON.stringify(values))).size).to.equal(4);
      for (const { values, trials } of points) {
        const model = await train(shapes.train, { ...QUICK, ...candidate, ...values });
        // Points that share a model share its calibration too, so their confidences differ.
        const labelsOnly = ({ outcomes, ...rest }: Evaluation) => [
          rest,
          outcomes.map(({ predicted }) => predicted),
        ];
        expect(labelsOnly(trials[0].evaluation)).to.eql(
          labelsOnly(await evaluate(model, shapes.test)),
        );
        expect(trials[0].settings).to.eql(model.settings);
      }
    });
  }

  it('trains once for a query-time setting, and tests once a method that ignores it', async () => {
    const points = await run([{}, { method: 'nbnn' }], { k: [1, 3, 9] });
    const distinct = (method: string, key: 'train' | 'predict') =>
      new Set(points.filter((point) => point.method === method).map(({ seconds }) => seconds[key]))
        .size;
    expect(points).to.have.length(6);
    expect([
      distinct('local-nbnn', 'train'),
      distinct('local-nbnn', 'predict'),
      distinct('nbnn', 'predict'),
    ]).to.eql([1, 3, 1]);
  });

  it('cuts classes to reach a number of them, all of one size', async () => {
    const points = await run([{}], { classes: [2, 6, 12] }, { testSample: 10 });
    const sizes = points.map(({ trials: [{ split, evaluation }] }) => [
      new Set(split.train.map(({ label }) => label)).size,
      new Set(split.train.map(({ image }) => image)).size,
      split.test.length,
      evaluation.untrained.length,
    ]);
    expect(sizes).to.eql([
      [2, 4, 6, 0],
      [6, 12, 10, 0],
      [12, 24, 10, 0],
    ]);
    expect(points[2].accuracy).to.be.above(1 / 6);
  });

  it('refuses what it cannot run, and lists what it can', async () => {
    await expectFailure(run([{}], { kk: [1] } as any), 'INVALID_ARGUMENT', 'lambda, classes', 'kk');
    await expectFailure(
      run([{}], { words: [10] }),
      'INVALID_ARGUMENT',
      'local-nbnn',
      'checks',
      'words',
    );
    await expectFailure(run([{}], { k: [5, 0] }), 'INVALID_ARGUMENT', 'got 0');
    await expectFailure(run([{}], { k: [] }), 'INVALID_ARGUMENT', 'a list');
    await expectFailure(run([{}], { classes: [2, 256] }), 'INVALID_DATASET', '43 training images');
  });
});
