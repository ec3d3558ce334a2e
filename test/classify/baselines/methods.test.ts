// What every method must do is in ../conformance.test.ts.
import { join } from 'node:path';
import { expect } from 'chai';
import {
  type FeatureExtractor,
  loadModel,
  type Progress,
  train,
  type TrainOptions,
  Workspace,
} from '../../../lib/classify';
import { svm } from '../../../lib/classify/baselines/classifiers/svm';
import { countWords, sharesOf } from '../../../lib/classify/baselines/encodings/histograms';
import { evaluate } from '../../../lib/evaluate';
import { loadImageFolder, type Pixels } from '../../../lib/images';
import { draw } from '../../images/drawings';
import { QUICK, refused, scratchFolder, textures } from '../helpers';
import { dot, largestDifference, sum } from './plain';

const ON_DESCRIPTORS = ['bow', 'soft', 'spm', 'fisher'].flatMap((name) => [
  `${name}-knn`,
  `${name}-svm`,
]);

// An image is a row of pixels, and each pixel's grey is a descriptor: so a test can state its words.
const row = (...greys: number[]): Pixels => draw(greys.length, 1, 1, (x) => greys[x]);
const greys: FeatureExtractor = {
  name: 'greys',
  extract: ({ data, width }) => ({
    dimensions: 2,
    descriptors: Array.from({ length: width }, (_, x) => [data[3 * x], 5]).flat(),
    positions: Array.from({ length: width }, (_, x) => [(x + 0.5) / width, 0]).flat(),
  }),
};

async function scoresOf(examples: [string, Pixels][], options: TrainOptions, query: Pixels) {
  const labelled = examples.map(([label, image]) => ({ image, label }));
  const [{ scores }] = await (
    await train(labelled, { features: greys, ...options })
  ).predict([query]);
  return Object.fromEntries(scores.map(({ label, score }) => [label, score]));
}

describe('histograms of words', () => {
  it('weigh the levels of a pyramid by a quarter, a quarter and a half', () => {
    const histogram = countWords(
      [1, 0],
      Float32Array.of(1, 1),
      Float32Array.of(0.3, 0, 1, 1),
      2,
      2,
    );
    const filled = [...histogram.entries()].filter(([, value]) => value > 0);
    expect(histogram).to.have.length(42);
    expect(filled).to.eql([
      [0, 1 / 8],
      [1, 1 / 8],
      [3, 1 / 8],
      [8, 1 / 8],
      [13, 1 / 4],
      [40, 1 / 4],
    ]);
  });

  it('share a descriptor by distance, at any scale', () => {
    const kernel = [1, 2, 4, 6].map((distance) => Math.exp((-10 * distance) / 6));
    const wanted = kernel.map((value) => value / sum(kernel));
    const shares = sharesOf(Float64Array.of(1, 2, 4, 6, 100, 200, 400, 600, 0, 0, 0, 0), 4);
    expect(largestDifference(shares, [...wanted, ...wanted, 0.25, 0.25, 0.25, 0.25])).to.be.below(
      1e-6,
    );
  });

  it('tell where a word is only with a pyramid', async () => {
    const examples: [string, Pixels][] = [
      ['left', row(200, 0)],
      ['right', row(0, 200)],
    ];
    const options = { method: 'spm-svm' };
    const placed = await scoresOf(examples, options, row(200, 200, 0, 0));
    const bagged = await scoresOf(
      examples,
      { ...options, pyramid: 0, lambda: 1 },
      row(200, 200, 0, 0),
    );
    expect(placed.left).to.be.above(placed.right + 0.1);
    expect(bagged.left).to.be.closeTo(bagged.right, 0.01);
  });
});

describe('knn', () => {
  const mix = (bright: number) =>
    row(...Array.from({ length: 10 }, (_, i) => (i < bright ? 200 : 0)));
  const examples = Object.entries({ near: [1, 9, 10], many: [3, 4, 8] }).flatMap(
    ([label, counts]) => counts.map((bright): [string, Pixels] => [label, mix(bright)]),
  );
  const roots = (bright: number) => [bright / 10, 1 - bright / 10].map(Math.sqrt);
  const DISTANCES = {
    'bow-knn': (bright: number) => 2 - 2 * dot(roots(0), roots(bright)),
    'spm-knn': (bright: number) => bright / 5,
  };

  for (const [method, distance] of Object.entries(DISTANCES)) {
    const options = { method, pyramid: 0, knnK: 3 };

    it(`counts plain votes, and breaks a tie by the nearest image (${method})`, async () => {
      const three = await scoresOf(examples, { ...options, weighted: false }, mix(0));
      expect(three.many).to.be.closeTo(2 / 3, 1e-6);
      const two = await scoresOf(examples, { ...options, weighted: false, knnK: 2 }, mix(0));
      expect(two.near).to.be.above(two.many).and.closeTo(0.5, 1e-6);
    });

    it(`weighs votes by distance (${method})`, async () => {
      const votes = [1, 3, 4].map((bright) => distance(8) - distance(bright));
      expect((await scoresOf(examples, options, mix(0))).near).to.be.closeTo(
        votes[0] / sum(votes),
        1e-5,
      );
    });
  }
});

describe('the baselines', () => {
  const path = scratchFolder();

  for (const method of ON_DESCRIPTORS) {
    it(`take more words than there are distinct descriptors (${method})`, async () => {
      const examples = [0, 0, 0, 200, 200, 200].map((grey) => ({
        image: row(grey, grey, 90),
        label: `${grey}`,
      }));
      const model = await train(examples, { method, features: greys, words: 50, position: 0 });
      expect(model.settings.words).to.equal(3);
      await model.save(path(method));
      const loaded = await loadModel(path(method), { features: greys });
      expect((await evaluate(loaded, examples)).accuracy).to.equal(1);
    });

    it(`give finite scores when all descriptors are one (${method})`, async () => {
      const examples: [string, Pixels][] = [
        ['a', row(7)],
        ['b', row(7, 7)],
      ];
      const scores = await scoresOf(examples, { method }, row(255, 7));
      expect(Object.values(scores).every(Number.isFinite)).to.be.true;
    });
  }

  it('share descriptors and vocabularies in a workspace, and learn the same for it', async () => {
    const workspace = new Workspace();
    const images = textures(1, 50).map(({ image }) => image);
    const common = { ...QUICK, mirror: false };
    const learn = async (options: TrainOptions) => {
      const phases = new Set<string>();
      const onProgress = ({ phase }: Progress) => void phases.add(phase);
      const shared = await train(textures(3), { ...common, ...options, workspace, onProgress });
      const alone = await train(textures(3), { ...common, ...options });
      expect(await shared.predict(images, { workspace })).to.eql(await alone.predict(images));
      return [...phases].filter((phase) => /sampling|vocabulary|Gaussians/.test(phase));
    };
    expect(await learn({ method: 'bow-svm' })).to.eql([
      'sampling descriptors',
      'learning the vocabulary',
    ]);
    expect(await learn({ method: 'spm-knn' })).to.eql([]);
    expect(await learn({ method: 'spm-svm', pyramid: 1 })).to.eql([]);
    expect(await learn({ method: 'soft-svm', words: 7 })).to.eql(['learning the vocabulary']);
    expect(await learn({ method: 'fisher-svm' })).to.eql(['fitting Gaussians']);
    expect(await learn({ method: 'fisher-svm', lambda: 1 })).to.eql([]);
    expect(await learn({ method: 'fisher-knn', position: 0 })).to.eql(['fitting Gaussians']);
  });

  it('refuse vectors past the limit, unless a lower default pyramid fits', async () => {
    const examples = [0, 200].map((grey) => ({ image: row(grey), label: `${grey}` }));
    const options = { method: 'fisher-svm', features: greys, words: 2000 };
    await refused(
      train(examples, { ...options, pyramid: 2 }),
      'LIMIT_EXCEEDED',
      /Lower words or pyramid/,
    );
    expect((await train(examples, options)).settings.pyramid).to.equal(1);
    expect(() => svm.defaults(20_000, 'intersection')).to.throw('at most 16384 images');
  });

  (process.env.NBNN_DATA ? it : it.skip)(
    'rank on real scenes as the literature has it',
    async () => {
      const all = await loadImageFolder(join(process.env.NBNN_DATA!, 'scene15', 'train'));
      const [training, testing] = [0, 1].map((half) => all.filter((_, i) => i % 5 === half));
      const workspace = new Workspace();
      const floors = { 'tiny-knn': 0.12, 'bow-svm': 0.55, 'fisher-svm': 0.7 };
      for (const [method, floor] of Object.entries(floors)) {
        const model = await train(training, { method, step: 8, pyramid: 0, workspace });
        expect((await evaluate(model, testing, { workspace })).accuracy, method).to.be.above(floor);
      }
    },
  );
});
