import { expect } from 'chai';
import { audit, loadModel, type Model, train, Workspace } from '../../lib/classify';
import { Discriminant, type Sample } from '../../lib/classify/network/discriminant';
import { Triangle } from '../../lib/classify/network/triangle';
import { Random } from '../../lib/core/random';
import { changes, LABELS, refused, scratchFolder, SIDE, texture, textures } from './helpers';

describe('discriminant analysis', () => {
  const random = new Random(1);
  const around = (centre: number[], spread: number[]) =>
    Float32Array.from(centre, (value, i) => value + spread[i] * random.gaussian());

  async function fit(samples: Sample[]) {
    const moments = new Triangle(3);
    const vectors = samples.map(({ vector }) => vector);
    await moments.addOuterProducts(vectors, 1);
    return Discriminant.fit(samples, moments);
  }

  it('factors the regularised scatter', async () => {
    const samples = Array.from({ length: 150 }, (_, i) => ({
      classNumber: i % 2,
      vector: around([i % 2, 1, 0], [0.1, 0.3, 0.2]),
    }));
    const mean = (c: number, axis: number) =>
      samples.reduce((sum, each) => sum + (each.classNumber === c ? each.vector[axis] : 0), 0) / 75;
    const { rows } = (await fit(samples)).factor;
    for (let i = 0; i < 3; i++) {
      for (let j = 0; j <= i; j++) {
        let expected = ((mean(0, i) - mean(1, i)) * (mean(0, j) - mean(1, j))) / 4;
        for (const { vector, classNumber: c } of samples) {
          expected += (vector[i] - mean(c, i)) * (vector[j] - mean(c, j));
        }
        const product = rows[j].reduce((sum, value, k) => sum + value * rows[i][k], 0);
        expect(product).to.be.closeTo(expected + (i === j ? 0.5 : 0), 1e-3);
      }
    }
  });

  it('finds a class between two others, under noise that defeats the nearest mean', async () => {
    const draw = (classNumber: number) => {
      const noise = 0.5 * random.gaussian();
      const centre = [0.3 * classNumber + noise, noise, 1];
      return { classNumber, vector: around(centre, [0.02, 0.02, 0.02]) };
    };
    const samples = () => Array.from({ length: 600 }, (_, i) => draw(i % 3));
    const discriminant = await fit(samples());
    const right = samples().filter(({ vector, classNumber }) => {
      const { scores } = discriminant.assess(vector, 3);
      return scores[classNumber] === Math.max(...scores);
    });
    expect(right.length).to.be.above(590);
  });
});

describe('the method dinov2-lda', () => {
  it('refuses other features', async () => {
    for (const features of ['sift' as const, changes]) {
      await refused(
        train(textures(1), { method: 'dinov2-lda', features }),
        'UNSUPPORTED',
        /dinov2/,
      );
    }
    await refused(train(textures(1), { features: 'dino' as any }), 'INVALID_ARGUMENT', /dinov2/);
  });
});

// These download the weights, so they run only beside the other tests on real data.
(process.env.NBNN_DATA ? describe : describe.skip)("features: 'dinov2'", () => {
  const path = scratchFolder();
  const workspace = new Workspace();
  const options = { features: 'dinov2', workspace } as const;
  const queries = textures(1, 50).map(({ image }) => image);
  const predict = (model: Model, images = queries) => model.predict(images, { workspace });

  async function reloaded(model: Model) {
    await model.save(path('model'));
    return loadModel(path('model'));
  }

  it('classifies, finds what is new or alike, and loads with no options', async () => {
    const examples = textures(3);
    using model = await train(examples, options);
    expect(model.method).to.equal('dinov2-lda');
    const predictions = await predict(model);
    expect(predictions.map(({ label }) => label)).to.eql(LABELS);
    const [unknown] = await predict(model, [texture('rings', 0)]);
    expect(unknown.novelty).to.be.above(Math.max(1, ...predictions.map((each) => each.novelty!)));
    const [nearest] = await model.similar(examples[4].image, 2);
    expect(nearest).to.include(model.images[4]);
    expect(nearest.distance).to.be.below(1e-5);

    using loaded = await reloaded(model);
    expect(await loaded.predict(queries)).to.eql(predictions);
    await refused(loadModel(path('model'), { features: 'sift' }), 'FEATURES_MISMATCH', /dinov2/);
  });

  it('is the same after add and remove as if trained anew', async () => {
    const [kept, extra] = [textures(2), textures(1, 2, ['rows', 'rings'])];
    using fresh = await train(kept, options);
    using changed = await train([extra[1], ...kept.slice(0, 2), extra[0]], options);
    await changed.add(kept.slice(2), { workspace });
    await changed.remove(extra.map(({ image }) => image));
    expect(await predict(changed)).to.eql(await predict(fresh));
  });

  it('maps the defect in an image of its one class, also after another has come and gone', async () => {
    using model = await train(textures(4, 0, ['rows']), options);
    const stained = texture('rows', 50);
    for (let i = 0; i < 36; i++) stained.data[(9 + (i % 6)) * SIDE + 33 + Math.floor(i / 6)] = 0;
    const [good, bad] = await predict(model, [queries[0], stained]);
    expect(bad.novelty).to.be.above(Math.max(1, good.novelty!));
    const { votes, positions } = await model.explain(stained);
    const worst = votes.indexOf(Math.max(...votes));
    expect(positions[2 * worst]).to.be.closeTo(0.75, 0.1);
    expect(positions[2 * worst + 1]).to.be.closeTo(0.25, 0.1);

    await model.add(textures(1, 0, ['checks']), { workspace });
    await model.removeClass('checks');
    using loaded = await reloaded(model);
    expect(await predict(loaded, [queries[0], stained])).to.eql([good, bad]);
  });

  it('still tells what is new with one class left of several', async () => {
    using model = await train(textures(3, 0, ['rows', 'checks']), options);
    await model.removeClass('checks');
    using loaded = await reloaded(model);
    const [rows, , checks] = await predict(loaded);
    expect(checks.novelty).to.be.above(Math.max(1, rows.novelty!));
  });

  it('learns turns of each image, also through a file and add', async () => {
    using model = await train(textures(1, 0, ['checks', 'rings']), { ...options, rotations: 4 });
    using loaded = await reloaded(model);
    const upright = texture('rows', 0);
    await loaded.add([{ image: upright, label: 'rows' }], { workspace });
    const data = upright.data.map(
      (_, i) => upright.data[(SIDE - 1 - (i % SIDE)) * SIDE + Math.floor(i / SIDE)],
    );
    const [nearest] = await loaded.similar({ ...upright, data }, 1);
    expect(nearest.label).to.equal('rows');
    expect(nearest.distance).to.be.below(0.01);
  });

  it('finds a wrong label', async () => {
    const examples = [...textures(3), { image: texture('rows', 50), label: 'checks' }];
    const { mislabelled } = await audit(examples, options);
    expect(mislabelled[0]).to.include({ index: 9, suggested: 'rows' });
  });

  it('serves Local NBNN too', async () => {
    using model = await train(textures(1), { ...options, method: 'local-nbnn' });
    using loaded = await reloaded(model);
    expect((await predict(loaded)).map(({ label }) => label)).to.eql(LABELS);
  });
});
