import { mkdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { expect } from 'chai';
import sharp from 'sharp';
import { audit, type FeatureExtractor, loadModel, train } from '../../lib/classify';
import { Random } from '../../lib/core/random';
import type { Pixels } from '../../lib/images';
import { QUICK, refused, scratchFolder, SIDE, texture, textures } from './helpers';

const encoded = ({ data, width, height, channels }: Pixels) =>
  sharp(data, { raw: { width, height, channels } });

/** An image that is nothing but its descriptors: each row of grey values is one. */
const asImage = (values: number[], width: number): Pixels => ({
  data: Uint8Array.from(values),
  width,
  height: values.length / width,
  channels: 1,
});
const rows: FeatureExtractor = {
  name: 'rows',
  extract: ({ data, width }) => ({
    descriptors: data.filter((_, i) => i % 3 === 0),
    dimensions: width,
  }),
};
const noise = (random: Random, count: number, width: number) =>
  asImage(
    Array.from({ length: count * width }, () => random.below(256)),
    width,
  );

for (const method of ['local-nbnn', 'nbnn']) {
  describe(`single images of a ${method} model`, () => {
    const path = scratchFolder();
    const options = { ...QUICK, method };

    it('are listed, and removed by any spelling of their path or by their content', async () => {
      await mkdir(path('files'));
      const files = [];
      for (const [i, { image, label }] of textures(3).entries()) {
        files.push({ image: path('files', `secret ${i}.png`), label });
        await encoded(image).toFile(files[i].image);
      }
      using trained = await train(files, options);
      await trained.add([{ image: texture('rings', 1), label: 'rings' }]);
      await trained.save(path('model'));
      using model = await loadModel(path('model'), { mmap: true });
      expect(model.images.slice(0, 9)).to.eql(files);
      const { image: name } = model.images[9];

      await refused(
        model.remove([files[0].image, 'other.png']),
        'INVALID_ARGUMENT',
        /not hold.*other.png/,
      );
      await refused(
        model.remove(model.images.map(({ image }) => image)),
        'INVALID_ARGUMENT',
        /every image/,
      );
      const gone = [relative('.', files[0].image), await readFile(files[4].image), name, name];
      expect(await model.remove(gone)).to.equal(3);
      expect(model.images).to.eql(files.filter((_, i) => i !== 0 && i !== 4));
      expect(model.labels).not.to.include('rings');
      for (const { image } of model.images) {
        expect((await model.similar(image, 1))[0]).to.include({ image, distance: 0 });
      }
      await model.save(path('after'));
      const saved = await readFile(path('after'));
      expect(
        ['secret 0', 'secret 4', name, 'rings', 'secret 1'].filter((text) => saved.includes(text)),
      ).to.eql(['secret 1']);
    });

    it('leave no descriptor in the file', async () => {
      const random = new Random(1);
      const examples = [...'aaaaabbbbbc'].map((label) => ({ image: noise(random, 30, 4), label }));
      using model = await train(examples, { method, features: rows });
      const stored = async () => {
        await model.save(path('model'));
        const file = await readFile(path('model'));
        const firstRow = ({ data }: Pixels) =>
          Buffer.from(new Float32Array(data.subarray(0, 4)).buffer);
        return examples.map(({ image }) => Number(file.includes(firstRow(image)))).join('');
      };
      expect(await stored()).to.equal('11111111111');
      await model.remove([examples[1].image]);
      expect(await stored()).to.equal('10111111111');
      await model.removeClass('c');
      expect(await stored()).to.equal('10111111110');
    });

    it('are found by the summed distance to their nearest descriptors', async () => {
      const random = new Random(2);
      const examples = [...'aabbbcc'].map((label) => ({ image: noise(random, 5, 2), label }));
      using model = await train(examples, { method, features: rows, position: 0, index: 'flat' });
      const query = noise(random, 6, 2);
      const points = ({ data, height }: Pixels) =>
        Array.from({ length: height }, (_, i) => [data[2 * i], data[2 * i + 1]]);
      const distanceTo = (image: Pixels) =>
        points(query)
          .map(([x, y]) => Math.min(...points(image).map(([u, v]) => (x - u) ** 2 + (y - v) ** 2)))
          .reduce((a, b) => a + b);
      const expected = model.images
        .map((held, i) => ({ ...held, distance: distanceTo(examples[i].image) }))
        .sort((a, b) => a.distance - b.distance);
      const found = await model.similar(query, 100);
      expect(found.map(({ image, label }) => image + label)).to.eql(
        expected.map(({ image, label }) => image + label),
      );
      expect(found[3].distance / found[0].distance).to.be.closeTo(
        expected[3].distance / expected[0].distance,
        1e-4,
      );
    });

    for (const index of ['ivf', 'kdforest', 'graph'] as const) {
      it(`fare the same whether trained or added, on a ${index} index`, async () => {
        // All classes are noise alike, so a class that is searched with more care takes every image.
        const random = new Random(3);
        const draw = (label: string) => ({ image: noise(random, 40, 24), label });
        const [old, added] = [[...'ab'.repeat(40)].map(draw), draw('c')];
        const queries = [...'?'.repeat(40)].map((label) => draw(label).image);
        const settings = { method, index, features: rows, checks: 24, k: 3, position: 0 };
        using together = await train([...old, added], settings);
        using model = await train(old, settings);
        await model.add([added]);
        await model.save(path('model'));
        using loaded = await loadModel(path('model'), { features: rows });
        const [expected, ...found] = await Promise.all(
          [together, model, loaded].map(
            async (each) =>
              (await each.predict(queries)).filter(({ label }) => label === 'c').length,
          ),
        );
        for (const count of found) expect(count).to.be.closeTo(expected, 4);
      });
    }

    it('of one class show where another is unusual', async () => {
      using model = await train(textures(25, 0, ['rows']), options);
      const [good, patch] = [texture('rows', 99), texture('columns', 99)];
      const data = good.data.map((value, i) =>
        i % SIDE < 18 && i < 18 * SIDE ? patch.data[i] : value,
      );
      const [usual, flawed] = await model.predict([good, { ...good, data }]);
      expect(usual).to.include({ label: 'rows', confidence: 1 });
      expect(flawed.novelty).to.be.above(Math.max(2, usual.novelty!));
      const { positions, votes } = await model.explain({ ...good, data });
      const peak = votes.indexOf(Math.max(...votes));
      expect(Math.max(positions[2 * peak], positions[2 * peak + 1])).to.be.below(18 / SIDE);
    });
  });
}

describe('a model of release 0.1.0', () => {
  const path = scratchFolder();
  it('changes and saves as before, and says what it cannot do', async () => {
    for (const name of ['v1-local-nbnn.nbnn', 'v1-nbnn.nbnn']) {
      using old = await loadModel(join(__dirname, '../fixtures/models', name));
      await old.add(textures(2, 0, ['rings']));
      await old.removeClass('columns');
      await old.save(path('old'));
      using model = await loadModel(path('old'));
      const predictions = await model.predict([texture('rows', 0), texture('rings', 0)]);
      expect(predictions.map(({ label }) => label)).to.eql(['rows', 'rings']);
      for (const prediction of predictions)
        expect(prediction).to.have.keys('label', 'scores', 'inTraining');
      expect(model.images).to.eql([]);
      await refused(model.remove([texture('rows', 0)]), 'UNSUPPORTED', /Train it again/);
    }
  });
});

describe('audit', () => {
  it('knows a copy that is smaller, darker or mirrored, but not one in other colours', async () => {
    const random = new Random(4);
    const pictures = await Promise.all(
      [...'01234567'].map(() =>
        encoded(noise(random, 12, 16))
          .resize(320)
          .png()
          .toBuffer(),
      ),
    );
    const copies = [
      sharp(pictures[0]).resize(75).jpeg(),
      sharp(pictures[1]).linear(0.6, 0),
      sharp(pictures[2]).flop(),
      sharp(pictures[3]).tint('red'),
    ];
    const all = [...pictures, ...(await Promise.all(copies.map((copy) => copy.toBuffer())))];
    const examples = all.map((image, i) => ({ image, label: `${i % 2}` }));
    const { duplicates, images } = await audit(examples, { ...QUICK, maxSize: 128 });
    expect(duplicates).to.eql([0, 1, 2].map((i) => [images[i].image, images[8 + i].image]));
  });

  for (const method of ['local-nbnn', 'nbnn', 'bow-knn', 'fisher-svm']) {
    it(`with ${method} lets no copy vouch for a wrong label`, async () => {
      const wrong = texture('rows', 77);
      const copies = [wrong, wrong, await encoded(wrong).jpeg({ quality: 95 }).toBuffer()];
      const examples = [...textures(8), ...copies.map((image) => ({ image, label: 'checks' }))];
      const { mislabelled, duplicates, images } = await audit(examples, { ...QUICK, method });
      expect(mislabelled.slice(0, 3).map(({ index }) => index)).to.have.members([24, 25, 26]);
      expect(mislabelled[0]).to.include({ label: 'checks', suggested: 'rows' });
      expect(duplicates).to.eql([images.slice(24).map(({ image }) => image)]);
    });
  }
});
