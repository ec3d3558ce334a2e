// Models that a release wrote. Every later release must open them: never regenerate or edit them.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { loadModel } from '../../lib/classify';
import { METHODS } from '../../lib/classify/methods';
import { evaluate } from '../../lib/evaluate';
import { changes, LABELS, textures } from './helpers';

const FOLDER = join(__dirname, '../fixtures/models');

describe('model files of earlier releases', () => {
  const files = readdirSync(FOLDER);

  it('cover every method', () => {
    for (const { name } of METHODS)
      expect(files.join()).to.match(new RegExp(`v\\d+-${name}\\.nbnn`));
  });

  // Each was trained on `textures(3)` with the settings that it holds.
  for (const name of files) {
    it(`${name} still classifies`, async () => {
      const features = name.includes('features') ? changes : undefined;
      for (const mmap of [false, true]) {
        using model = await loadModel(join(FOLDER, name), { mmap, features });
        expect(name).to.include(model.method);
        expect(model.labels).to.eql(LABELS);
        expect((await evaluate(model, textures(1, 100))).accuracy).to.equal(1);
      }
    });
  }
});
