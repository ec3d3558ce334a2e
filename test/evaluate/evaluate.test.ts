import { expect } from 'chai';
import fc from 'fast-check';
import { train } from '../../lib/classify';
import { NbnnError } from '../../lib/core/errors';
import { compareMethods, drawSplits, evaluate, type Predictor } from '../../lib/evaluate';
import { QUICK, refused, textures } from '../classify/helpers';

/** Gives each image the label that it is named after. */
const byName: Predictor = {
  labels: ['a', 'constructor', 'unused'],
  async *predictStream(images) {
    for await (const image of images) {
      if (image === 'bad')
        yield { label: null, scores: [], error: new NbnnError('UNREADABLE_IMAGE', 'torn') };
      else yield { label: image as string, scores: [] };
    }
  },
};
const examplesOf = (label: string, ...images: string[]) =>
  images.map((image) => ({ image, label }));

describe('evaluate', () => {
  it('takes the mean over classes, leaves out skipped images, and counts unknown labels as wrong', async () => {
    const result = await evaluate(byName, [
      ...examplesOf('a', 'a', 'a', 'bad', 'a', 'constructor'),
      ...examplesOf('constructor', 'constructor'),
      ...examplesOf('new', 'a'),
    ]);
    expect(result.accuracy).to.be.closeTo((0.75 + 1 + 0) / 3, 1e-12);
    expect(result.labels).to.eql(['a', 'constructor', 'unused', 'new']);
    expect(result.confusion.map((row) => row.join(''))).to.eql(['3100', '0100', '0000', '1000']);
    expect(result.perClass[0]).to.eql({ label: 'a', accuracy: 0.75, correct: 3, count: 4 });
    expect(result.untrained).to.eql(['new']);
    expect(result.skipped).to.eql([
      { image: 'bad', index: 2, label: 'a', code: 'UNREADABLE_IMAGE', reason: 'torn' },
    ]);
    expect(result.outcomes[3]).to.eql({
      image: 'constructor',
      index: 4,
      label: 'a',
      predicted: 'constructor',
    });
  });

  it('gives no accuracy without a usable image', async () => {
    await refused(evaluate(byName, []), 'INVALID_DATASET', /none/);
    await refused(evaluate(byName, examplesOf('a', 'bad')), 'INVALID_DATASET', /torn/);
  });

  it('reports test images that were trained on', async () => {
    using model = await train(textures(2), QUICK);
    expect((await evaluate(model, textures(2, 1))).overlap).to.have.length(3);
  });
});

describe('drawSplits', () => {
  const folder = (sizes: number[]) =>
    sizes.flatMap((size, c) =>
      Array.from({ length: size }, (_, i) => ({ image: `${c}/${i}`, label: `${c}` })),
    );
  const countsOf = (examples: { label: string }[], sizes: number[]) =>
    sizes.map((_, c) => examples.filter(({ label }) => label === `${c}`).length);

  it('draws the numbers asked for, with no image on both sides', () => {
    const count = fc.integer({ min: 1, max: 12 });
    fc.assert(
      fc.property(fc.array(count), count, count, (others, trainPerClass, testPerClass) => {
        const sizes = [13, ...others];
        const [{ train, test }] = drawSplits(folder(sizes), { trainPerClass, testPerClass });
        expect(countsOf(train, sizes)).to.eql(sizes.map((size) => Math.min(size, trainPerClass)));
        expect(countsOf(test, sizes)).to.eql(
          sizes.map((size) => Math.min(Math.max(0, size - trainPerClass), testPerClass)),
        );
        expect(train.filter((example) => test.includes(example))).to.be.empty;
      }),
      { seed: 1 },
    );
  });

  it('holds out a quarter by default, but never the only image', () => {
    expect(countsOf(drawSplits(folder([1, 2, 20]))[0].test, [1, 2, 20])).to.eql([0, 1, 5]);
  });

  it('repeats a draw for a seed, and no other', () => {
    const [first, second] = drawSplits(folder([40, 40]), { splits: 2 });
    expect(drawSplits(folder([40, 40]))[0])
      .to.eql(first)
      .and.not.eql(second);
    expect(drawSplits(folder([40, 40]), { seed: 1 })[0]).not.to.eql(first);
  });

  it('says when nothing is left to test', () => {
    expect(() => drawSplits(folder([3, 4]), { trainPerClass: 4 })).to.throw(/largest class has 4/);
  });
});

describe('compareMethods', () => {
  it('gives the mean and the sample deviation over the splits', async () => {
    const mislabelled = textures(1, 9).map(({ image }) => ({ image, label: 'never' }));
    const splits = [textures(1, 9), mislabelled].map((test) => ({ train: textures(2), test }));
    const results = [];
    for await (const { method, accuracy, std } of compareMethods(splits, [
      QUICK,
      { ...QUICK, method: 'nbnn' },
    ])) {
      results.push([method, accuracy, std]);
    }
    expect(results).to.eql(['local-nbnn', 'nbnn'].map((method) => [method, 0.5, Math.sqrt(0.5)]));
  });
});
