import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { expect } from 'chai';
import { loadModel, train } from '../../lib/classify';
import { useBrowser } from '../report/browser';
import { nbnn } from '../report/command';
import { QUICK, useShapes } from '../report/shapes';

const FLAGS = '--max-size 80 --step 6 --bin-sizes 4'.split(' ');

async function succeed(...args: string[]) {
  const { status, stdout, stderr } = await nbnn(...args);
  expect(status, stderr).to.equal(0);
  return stdout;
}
const objectsOf = async (...args: string[]) =>
  (await succeed(...args, '--json'))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

describe('the commands for an inbox', () => {
  const shapes = useShapes();
  const path = (...names: string[]) => join(shapes.folder, ...names);
  const copyOfModel = (name: string) => (copyFileSync(path('model'), path(name)), path(name));

  before(async () => {
    using model = await train(shapes.train, QUICK);
    await model.save(path('model'));
  });

  it("loses nothing when several change one model at once, behind a dead one's lock", async () => {
    const model = copyOfModel('shared');
    mkdirSync(`${model}.lock`);
    utimesSync(`${model}.lock`, 0, 0);
    cpSync(path('test', 'star'), path('more', 'STAR'), { recursive: true });
    const gone = shapes.train.find(({ label }) => label === 'fish')!.image;
    await Promise.all([
      succeed('add', model, path('more')),
      succeed('add', model, path('test', 'tree'), '--class', 'bush'),
      succeed('remove', model, gone),
      succeed('remove', model, '--class', 'heart'),
    ]);
    using changed = await loadModel(model);
    const counts = changed.labels.map((label) => [
      label,
      changed.images.filter((each) => each.label === label).length,
    ]);
    expect(Object.fromEntries(counts)).to.eql({
      arrow: 4,
      fish: 3,
      house: 4,
      star: 7,
      tree: 4,
      bush: 3,
    });
    expect(existsSync(`${model}.lock`)).to.be.false;
  });

  it('leaves the model as it is when a change fails', async () => {
    const model = copyOfModel('kept');
    const [remove, add] = await Promise.all([
      nbnn('remove', model, shapes.train[0].image, shapes.test[0].image),
      nbnn('add', model, path('absent.png'), '--class', 'x'),
    ]);
    expect([remove.status, add.status]).to.eql([2, 1]);
    expect(remove.stderr).to.contain('does not hold');
    expect(readFileSync(model).equals(readFileSync(path('model')))).to.be.true;
  });

  it('sorts by label and by doubt, also into a folder inside the inbox', async () => {
    cpSync(path('test'), path('inbox'), { recursive: true });
    const plain = await objectsOf('predict', path('model'), path('inbox'));
    const limit = plain.map(({ novelty }) => novelty).sort((a, b) => a - b)[11];
    const call = [
      'predict',
      path('model'),
      path('inbox'),
      '--max-novelty',
      `${limit}`,
      '--sort-into',
      path('inbox', 'out'),
    ];
    await succeed(...call);
    const sorted = await objectsOf(...call);
    expect(sorted.map(({ label }) => label)).to.eql(
      plain.map(({ label, novelty }) => (novelty > limit ? null : label)),
    );
    expect(sorted.filter(({ doubtful }) => doubtful)).to.have.length(6);
    for (const folder of readdirSync(path('inbox', 'out'))) {
      const wanted = sorted.filter(({ label }) => (label ?? '_review') === folder);
      const copies = readdirSync(path('inbox', 'out', folder)).map((name) =>
        path('inbox', 'out', folder, name),
      );
      const content = (file: string) => readFileSync(file, 'base64');
      expect(copies.map(content)).to.have.members(wanted.map(({ image }) => content(image)));
    }
  });

  it('takes features from a module, and says when a model needs them', async () => {
    const module = path('own features.mjs');
    writeFileSync(
      module,
      `export const own = { name: 'own', extract: ({ data }) => ({ descriptors: data.subarray(0, 96), dimensions: 12 }) };`,
    );
    await succeed('train', path('train'), '-o', path('own'), '--features', module);
    const call = ['predict', path('own'), shapes.train[0].image];
    const [without, [given]] = await Promise.all([
      nbnn(...call),
      objectsOf(...call, '--features', module),
    ]);
    expect(without.stderr).to.contain('"own"').and.contain('--features');
    expect(given).to.include({ inTraining: true });
  });

  describe('with their pages', () => {
    const open = useBrowser();

    it('finds a training image nearest to itself', async () => {
      const { image, label } = shapes.train[5];
      const flags = ['--top', '3', '--report', path('similar.html')];
      const [found, missing] = await objectsOf(
        'similar',
        path('model'),
        image,
        'absent.png',
        ...flags,
      );
      expect(found.similar).to.have.length(3);
      expect(found.similar[0]).to.include({ image, label });
      expect(missing).to.include({ code: 'FILE_NOT_FOUND' });
      const page = await open(path('similar.html'));
      expect(await page.locator('.tiles .note').allTextContents()).to.eql(
        found.similar.map((near: any) => basename(near.image)),
      );
    });

    it('finds a copy under a wrong label', async () => {
      cpSync(path('train'), path('audited'), { recursive: true });
      const original = path('audited', 'star', readdirSync(path('train', 'star'))[0]);
      const copy = path('audited', 'fish', '<u>copy.png');
      copyFileSync(original, copy);
      const [found] = await objectsOf(
        'audit',
        path('audited'),
        '--report',
        path('audit.html'),
        ...FLAGS,
      );
      expect(found.duplicates).to.eql([[copy, original]]);
      expect(found.mislabelled.find(({ image }: any) => image === copy)).to.include({
        label: 'fish',
      });
      const page = await open(path('audit.html'));
      expect(await page.locator('.suspect').count()).to.equal(found.mislabelled.length);
      expect(await page.innerText('main')).to.contain('with different labels');
    });

    it('says that a model has one class, and maps what is unusual', async () => {
      cpSync(path('train', 'star'), path('one', 'star'), { recursive: true });
      expect(await succeed('train', path('one'), '-o', path('good'), ...FLAGS)).to.contain(
        'one-class',
      );
      const line = await succeed(
        'predict',
        path('good'),
        shapes.test[0].image,
        '--report',
        path('odd.html'),
      );
      expect(Number(line.split('\t')[3])).to.be.above(0);
      expect(await (await open(path('odd.html'))).innerText('.card'))
        .to.contain('Unusual parts')
        .and.contain('Novelty');
    });
  });
});
