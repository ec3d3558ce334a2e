import { expect } from 'chai';
import { train } from '../../lib/classify';
import { compareMethods, drawSplits, evaluate, type MethodResult } from '../../lib/evaluate';
import { imageCounts } from '../../lib/evaluate/summary';
import { draw } from '../images/drawings';
import { expectFailure } from '../images/helpers';

const QUICK = { maxSize: 48, step: 6, binSizes: [4], threads: 1 };
const stripes = (label: string, phase: number, side = 48) => ({
  label,
  image: draw(
    side,
    side,
    1,
    (x, y) => 128 + 90 * Math.sin((/^c/i.test(label) ? x : y) / 2 + phase),
  ),
});
const training = [0, 1].flatMap((phase) => [stripes('Cat', phase), stripes('Dog', phase)]);

describe('labels', () => {
  it('match in any letter case, unless two classes could be meant', async () => {
    const test = [stripes('cat', 2), stripes('DOG', 2)];
    using model = await train(training, QUICK);
    expect(await evaluate(model, test)).to.deep.include({ accuracy: 1, untrained: [] });
    expect(drawSplits(training, { test })[0].test.map(({ label }) => label)).to.eql(['Cat', 'Dog']);
    await model.add([stripes('CAT', 3)]);
    await expectFailure(evaluate(model, test), 'INVALID_DATASET', '"Cat" or "CAT"');
  });

  it('are reported where one picture has two', async () => {
    const warnings: string[] = [];
    const onWarning = (message: string) => warnings.push(message);
    const examples = [...training, training[1], { ...training[0], label: 'Dog' }];
    using model = await train(examples, { ...QUICK, onWarning });
    await model.add([training[3], { ...training[2], label: 'Fox' }], { onWarning });
    expect(warnings).to.have.length(2);
    expect(warnings[0]).to.match(/"Dog" in .* and "Cat" in image:/);
    expect(warnings[1]).to.match(/"Fox" in .* and "Cat" in the model/);
  });
});

describe('compareMethods', () => {
  it('scores every method on the images that all could use', async () => {
    const features = {
      name: 'blind to small images',
      extract: ({ data, width }: any) => ({
        descriptors: width < 48 ? [] : [data[0] - data[3], data[0] - data[3 * width]],
        dimensions: 2,
      }),
    };
    const test = [stripes('Cat', 2), stripes('Dog', 2), { ...stripes('Cat', 2, 40), label: 'Dog' }];
    const split = { train: [...training, { image: 'absent.png', label: 'Cat' }], test };
    const results: MethodResult[] = [];
    for await (const result of compareMethods([split], [QUICK, { features, threads: 1 }])) {
      results.push(result);
    }
    expect(results[0].accuracy).to.equal(1);
    expect(results.map(({ trials }) => imageCounts(trials[0]))).to.eql(
      Array(2).fill({ trainImages: 4, testImages: 2 }),
    );
  });
});
