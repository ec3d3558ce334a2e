import { join } from 'node:path';
import { expect } from 'chai';
import { train } from '../../lib/classify';
import { drawSplits, evaluate } from '../../lib/evaluate';
import { loadImageFolder } from '../../lib/images';

const DATA = process.env.NBNN_DATA;

(DATA ? describe : describe.skip)('the NBNN methods on real photographs', () => {
  for (const method of ['local-nbnn', 'nbnn']) {
    it(`${method} tells 15 scenes apart from 10 images of each, by default`, async () => {
      const [examples, test] = await Promise.all(
        ['train', 'test'].map((part) => loadImageFolder(join(DATA!, 'scene15', part))),
      );
      const [split] = drawSplits(examples, { test, trainPerClass: 10, testPerClass: 6 });
      using model = await train(split.train, { method });
      expect((await evaluate(model, split.test)).accuracy).to.be.above(0.5);
    });
  }
});
