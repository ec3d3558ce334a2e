import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { folderNameOf, REVIEW_FOLDER, sortInto } from '../../lib/cli/sort-into';
import { folderMaker } from '../images/helpers';

const contentsOf = (root: string) =>
  readdirSync(root, { recursive: true, encoding: 'utf8' })
    .filter((name) => statSync(join(root, name)).isFile())
    .map((name) => `${name.replace(/-[\da-f]{8}/, '-hash')}=${readFileSync(join(root, name))}`)
    .sort();

describe('--sort-into', () => {
  const makeFolder = folderMaker();

  it('overwrites nothing, and copies nothing twice', async () => {
    const inbox = makeFolder({ 'x/1.jpg': 'first', 'y/1.jpg': 'second', '2.jpg': 'third' });
    const root = makeFolder({ 'cat/1.jpg': 'mine' });
    for (let run = 0; run < 2; run++) {
      for (const name of ['x/1.jpg', 'y/1.jpg']) await sortInto(root, join(inbox, name), 'cat');
      for (const name of ['2.jpg', 'absent.jpg']) await sortInto(root, join(inbox, name), null);
      expect(contentsOf(root)).to.eql([
        join('_review', '2.jpg=third'),
        join('cat', '1-hash.jpg=first'),
        join('cat', '1-hash.jpg=second'),
        join('cat', '1.jpg=mine'),
      ]);
    }
    expect(contentsOf(inbox)).to.have.length(3);
  });

  it('gives every label a folder of its own, directly inside', () => {
    expect(['cat', 'é 木', '50%', '../up', 'CON', '_review'].map(folderNameOf)).to.eql([
      'cat',
      'é 木',
      '50%',
      '%2E.%2Fup',
      '%43ON',
      '%5Freview',
    ]);
    const parts = fc.constantFrom(
      '.',
      '/',
      '\\',
      ':',
      ' ',
      '%',
      '2E',
      '\0',
      'a',
      '_review',
      '木'.repeat(50),
    );
    const label = fc.array(parts, { minLength: 1, maxLength: 4 }).map((each) => each.join(''));
    const property = fc.property(label, label, (a, b) => {
      const name = folderNameOf(a);
      expect(basename(join('root', name))).to.equal(name);
      expect(name)
        .not.to.match(/^\.|[\\:\0]|[. ]$/)
        .and.not.equal(REVIEW_FOLDER);
      expect(Buffer.byteLength(name)).to.be.below(256);
      expect(name === folderNameOf(b)).to.equal(a === b);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});
