import { expect } from 'chai';
import { type FeatureExtractor, type Model, train } from '../../lib/classify';
import { mean } from '../../lib/classify/statistics';
import { Random } from '../../lib/core/random';

/** Each image is 12 points of a Gaussian around its class's centre, so classes overlap at will. */
const points: FeatureExtractor = {
  name: 'points',
  extract: ({ data }) => ({ descriptors: data.filter((_, i) => i % 3 === 0), dimensions: 2 }),
};

function draw(random: Random, centres: Record<string, number>, perClass: number) {
  return Object.entries(centres).flatMap(([label, centre]) =>
    Array.from({ length: perClass }, () => {
      const middle = centre + 10 * random.gaussian();
      const values = Array.from({ length: 24 }, () => middle + 8 * random.gaussian());
      const data = new Uint8Array(Uint8ClampedArray.from(values));
      return { image: { data, width: 2, height: 12, channels: 1 as const }, label };
    }),
  );
}

async function measure(model: Model, test: ReturnType<typeof draw>) {
  const predictions = await model.predict(test.map(({ image }) => image));
  const gaps = predictions
    .map(({ label, confidence }, i) => [confidence!, confidence! - Number(label === test[i].label)])
    .sort(([a], [b]) => a - b)
    .map(([, gap]) => gap);
  const half = gaps.length / 2;
  return {
    /** Confidence less accuracy, among the less and the more confident half. */
    gaps: [mean(gaps.slice(0, half)), mean(gaps.slice(half))],
    novel: mean(predictions.map(({ novelty }) => Number(novelty! > 1))),
  };
}

describe('confidence and novelty', () => {
  const near = { a: 100, b: 120 };

  for (const method of ['local-nbnn', 'nbnn', 'bow-knn', 'bow-svm']) {
    const options = { method, features: points, position: 0, k: 10, words: 16 };

    it(`of ${method} hold on new images`, async () => {
      const random = new Random(1);
      using model = await train(draw(random, near, 150), options);
      const { gaps, novel } = await measure(model, draw(random, near, 250));
      for (const gap of gaps) expect(gap).to.be.closeTo(0, 0.12);
      expect(novel).to.be.within(0.015, 0.1);
    });

    it(`of ${method} err low with few images`, async () => {
      const gaps = [];
      for (const [seed, perClass] of [1, 2, 2, 3, 3, 5].entries()) {
        const random = new Random(seed);
        using model = await train(draw(random, near, perClass), options);
        gaps.push(mean((await measure(model, draw(random, near, 40))).gaps));
      }
      expect(mean(gaps)).to.be.below(0);
    });
  }

  it('follow add and remove', async () => {
    const random = new Random(2);
    const [apart, twin] = [{ a: 70, b: 170 }, { c: 172 }];
    using model = await train(draw(random, apart, 100), { features: points, position: 0, k: 10 });
    const [{ image }] = draw(random, { b: 170 }, 1);
    const confidence = async () => (await model.predict([image]))[0].confidence;
    const before = await confidence();
    expect(before).to.be.above(0.95);

    await model.add(draw(random, twin, 100));
    const { gaps } = await measure(model, draw(random, { ...apart, ...twin }, 100));
    for (const gap of gaps) expect(gap).to.be.closeTo(0, 0.12);
    await model.remove(model.images.filter(({ label }) => label === 'c').map(({ image }) => image));
    expect(await confidence()).to.be.closeTo(before!, 0.005);
  });

  it('are not raised by copies among the training images', async () => {
    const random = new Random(3);
    const examples = draw(random, near, 40);
    using model = await train([...examples, ...examples], { features: points, position: 0, k: 3 });
    const { gaps, novel } = await measure(model, draw(random, near, 150));
    expect(mean(gaps)).to.be.below(0.08);
    expect(novel).to.be.below(0.15);
  });
});
