import { readFile } from 'node:fs/promises';
import { expect } from 'chai';
import { loadModel, type Model, train, Workspace } from '../../lib/classify';
import { METHODS } from '../../lib/classify/methods';
import { mean } from '../../lib/classify/statistics';
import { evaluate } from '../../lib/evaluate';
import {
  blank,
  changes,
  LABELS,
  QUICK,
  refused,
  scratchFolder,
  texture,
  textures,
} from './helpers';

const training = textures(4);
const testing = textures(2, 100);
const images = testing.map(({ image }) => image);

for (const { name: method, takesFeatures } of METHODS) {
  describe(`the method ${method}`, () => {
    const path = scratchFolder();
    const options = { ...QUICK, method };
    let model: Model;
    before(async () => {
      model = await train(training, options);
    });
    after(() => model.dispose());

    it('ranks every class, the right one first', async () => {
      expect(model.labels).to.eql(LABELS);
      for (const [i, { label, scores }] of (await model.predict(images)).entries()) {
        expect(label).to.equal(testing[i].label).and.equal(scores[0].label);
        expect(scores.map((score) => score.label)).to.have.members(LABELS);
        const values = scores.map(({ score }) => score);
        expect(values.every(Number.isFinite)).to.be.true;
        expect(values).to.eql(values.toSorted((a, b) => b - a));
      }
    });

    it('is only fairly sure after 12 images, and finds a new pattern more novel', async () => {
      const [unknown, ...known] = await model.predict([texture('rings', 1), ...images]);
      for (const { confidence } of known) expect(confidence).to.be.within(0.5, 0.9);
      expect(unknown.novelty).to.be.above(mean(known.map(({ novelty }) => novelty!)));
    });

    it('gives an image the same scores alone as among others', async () => {
      expect(await model.predict([images[3]])).to.eql([(await model.predict(images))[3]]);
    });

    it('predicts the same after a save, whether read or mapped', async () => {
      await model.save(path('modèle 模型'));
      for (const mmap of [false, true]) {
        const loaded = await loadModel(path('modèle 模型'), { mmap });
        expect(loaded.settings).to.eql(model.settings);
        expect(await loaded.predict(images)).to.eql(await model.predict(images));
        loaded.dispose();
      }
    });

    it('learns the same from a stream, on one thread, in a workspace', async () => {
      async function* stream() {
        yield* training;
      }
      const again = await train(stream(), { ...options, threads: 1, workspace: new Workspace() });
      await Promise.all([model.save(path('first')), again.save(path('again'))]);
      expect((await readFile(path('again'))).equals(await readFile(path('first')))).to.be.true;
    });

    it('names unusable images, and goes on', async () => {
      const bad = [path('missing.jpg'), Buffer.from('no image')];
      const examples = [
        { image: bad[0], label: 'lost' },
        ...training,
        { image: bad[1], label: 'rows' },
      ];
      const trained = await train(examples, options);
      expect(trained.labels).to.eql(LABELS);
      expect(trained.skipped.map(({ index, code }) => [index, code])).to.eql([
        [0, 'FILE_NOT_FOUND'],
        [13, 'UNREADABLE_IMAGE'],
      ]);
      const [first, good, last] = await trained.predict([bad[0], images[0], bad[1]]);
      expect([first.label, good.label, last.label]).to.eql([null, 'rows', null]);
      expect(first.error?.message).to.include(bad[0]);
    });

    it('makes up no label for a blank image, and no class of blank ones', async () => {
      const trained = await train([{ image: blank(), label: 'empty' }, ...training], options);
      expect(trained.labels).to.eql(LABELS);
      expect(trained.skipped).to.have.length(1);
      const [{ label, error }] = await trained.predict([blank()]);
      expect([label, error?.code]).to.eql([null, 'NO_DESCRIPTORS']);
      const blanks = ['a', 'b'].map((label) => ({ image: blank(), label }));
      await refused(train(blanks, options), 'INVALID_DATASET', /blank/);
    });

    it('does not let a class of 20 images outvote a class of one', async () => {
      const unequal = [...textures(20, 0, ['checks']), ...textures(1, 0, ['rows', 'columns'])];
      expect((await evaluate(await train(unequal, options), testing)).accuracy).to.equal(1);
    });

    it('keeps any label as text, and both spellings of é as one', async () => {
      const labels = ['10', '__proto__', 'constructor', '<b>', '=1+1', 'e\u0301', '\u00e9'];
      const examples = labels.map((label, i) => ({ image: texture(LABELS[i % 3], i), label }));
      await (await train(examples, options)).save(path('labels'));
      expect((await loadModel(path('labels'))).labels).to.eql(labels.toSpliced(5, 1));
    });

    it('stops when it is cancelled, at any stage', async () => {
      let reports = 0;
      await train(training, { ...options, onProgress: () => reports++ });
      for (const share of [0, 0.5, 0.9]) {
        const controller = new AbortController();
        let left = Math.floor(share * reports);
        const onProgress = () => left-- === 0 && controller.abort();
        await refused(
          train(training, { ...options, onProgress, signal: controller.signal }),
          'ABORTED',
        );
      }
      await refused(model.predict(images, { signal: AbortSignal.abort() }), 'ABORTED');
      expect(await model.predict(images)).to.have.length(images.length);
    });

    it(takesFeatures ? "works on the caller's features" : 'refuses features', async () => {
      const pending = train(training, { ...options, features: changes });
      if (!takesFeatures) return refused(pending, 'UNSUPPORTED', /features/);
      await (await pending).save(path('own'));
      expect(
        (await evaluate(await loadModel(path('own'), { features: changes }), testing)).accuracy,
      ).to.equal(1);
      await refused(loadModel(path('own')), 'FEATURES_MISMATCH', /"changes"/);
    });
  });
}
