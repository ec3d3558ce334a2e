import { readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'chai';
import fc from 'fast-check';
import { VectorIndex } from '../../../lib/search';
import ours from '../../../lib/adapters/hnswlib';
import { readGraphFile, readListFile } from '../../../lib/adapters/hnswlib/foreign-file';
import { FUZZ_RUNS, mutationsOf } from '../../bench/helpers';
import { expectAlike, outcome, scratchFiles } from './helpers';
import { itBesideReal, real } from './peer';

function filled(library: any, name: string, space: string, count = 40) {
  const index = new library[name](space, 3);
  index.initIndex(...(name === 'HierarchicalNSW' ? [count + 2, 4] : [count + 2]));
  for (let i = 0; i < count; i++) index.addPoint([Math.sin(i) * i, Math.cos(i) * i, i / 7], 10 * i);
  (index.markDelete ?? index.removePoint).call(index, 10);
  return index;
}

function observe(index: any) {
  index.setEf?.(100);
  const seen = [index.getCurrentCount(), index.getMaxElements(), index.searchKnn([1, 2, 3], 39)];
  index.unmarkDelete?.(10);
  return [...seen, index.getPoint?.(10), index.getIdsList?.().sort()];
}

describe('the files of nbnn/hnswlib', () => {
  const pathOf = scratchFiles();

  for (const name of ['HierarchicalNSW', 'BruteforceSearch'] as const) {
    for (const space of ['l2', 'ip', 'cosine'] as const) {
      itBesideReal(`reads what either package's ${name} wrote under ${space}`, async () => {
        const expected = observe(filled(ours, name, space));
        for (const library of [real, ours]) {
          const [first, second] = [new ours[name](space, 3), new ours[name](space, 3)];
          expect(await filled(library, name, space).writeIndex(pathOf('a'))).to.equal(true);
          expect(await first.readIndex(pathOf('a'))).to.equal(true);
          filled(library, name, space).writeIndexSync(pathOf('b'));
          second.readIndexSync(pathOf('b'));
          expectAlike([observe(first), observe(second)], [expected, expected]);
        }
      });
    }

    itBesideReal(`names what is wrong with a file of ${name}, and keeps its points`, async () => {
      const index = filled(ours, name, 'l2');
      const read = (path: string) => outcome(() => index.readIndexSync(path)).error;
      expect(read(pathOf('none'))).to.equal(
        outcome(() => new real[name]('l2', 3).readIndexSync(pathOf('none'))).error,
      );
      for (const library of [real, ours]) {
        filled(library, name, 'l2').writeIndexSync(pathOf('a'));
        expect(() => new ours[name]('l2', 4).readIndexSync(pathOf('a'))).to.throw(
          '3 dimensions, but the index has 4',
        );
        writeFileSync(pathOf('cut'), readFileSync(pathOf('a')).subarray(0, -1));
        expect(read(pathOf('cut'))).to.contain(
          library === real ? 'corrupted or unsupported' : pathOf('cut'),
        );
        expect(
          await index.readIndex(pathOf('cut')).catch((error: Error) => error.message),
        ).to.match(/^Hnswlib Error/);
      }
      expect(index.searchKnn([0, 0, 0], 1).neighbors).to.deep.equal([0]);
    });

    itBesideReal(
      `reads whole points or refuses, however a file of ${name} is damaged`,
      function () {
        this.timeout(0);
        filled(real, name, 'l2', 4).writeIndexSync(pathOf('a'));
        const parse = name === 'HierarchicalNSW' ? readGraphFile : readListFile;
        let parsed = 0;
        const property = fc.property(mutationsOf([readFileSync(pathOf('a'))]), (bytes) => {
          const read = (offset: number, length: number) => {
            expect(offset + length).to.be.at.most(bytes.length);
            return bytes.subarray(offset, offset + length);
          };
          const { value, error } = outcome(
            () => [...parse({ size: bytes.length, read }, 3).points].length,
          );
          if (error)
            return /^Error: (Index seems to be corrupted|The file holds points of)/.test(error);
          parsed++;
          return (value as number) * 20 <= bytes.length;
        });
        fc.assert(property, { seed: 1, numRuns: 4 * FUZZ_RUNS });
        expect(parsed).to.be.within(FUZZ_RUNS / 5, 3.8 * FUZZ_RUNS);
      },
    );
  }

  for (const name of ['HierarchicalNSW', 'BruteforceSearch'] as const) {
    it(`keeps a label of more than 32 bits whole in ${name}, and in its file`, () => {
      const [index, loaded]: any[] = [filled(ours, name, 'l2', 4), new ours[name]('l2', 3)];
      const large = 2 ** 32 + 20;
      index.addPoint([90, 90, 90], large);
      expect(() => index.addPoint([1, 1, 1], NaN)).to.throw('label');
      index.writeIndexSync(pathOf('a'));
      loaded.readIndexSync(pathOf('a'));
      const labels = () => loaded.searchKnn([90, 90, 90], 4).neighbors;
      expect(labels()).to.have.members([large, 0, 20, 30]);
      (loaded.markDelete ?? loaded.removePoint).call(loaded, large);
      expect(labels()).to.have.members([0, 20, 30]);
    });
  }

  it('saves the index as it was at the call', async () => {
    const index = filled(ours, 'HierarchicalNSW', 'l2');
    const saving = index.writeIndex(pathOf('a'));
    index.addPoint([9, 9, 9], 1);
    expect(index.searchKnn([9, 9, 9], 1).neighbors).to.deep.equal([1]);
    await saving;
    index.readIndexSync(pathOf('a'));
    expect(index.getIdsList()).to.have.length(40).and.not.include(1);
  });

  it('opens its file under another space, and as a VectorIndex', async () => {
    filled(ours, 'HierarchicalNSW', 'l2').writeIndexSync(pathOf('a'));
    const index = new ours.HierarchicalNSW('ip', 3);
    index.readIndexSync(pathOf('a'));
    expectAlike(observe(index), observe(filled(ours, 'HierarchicalNSW', 'ip')));
    expect((await VectorIndex.load(pathOf('a'))).search([0, 0, 0], 2).ids).to.deep.equal([0, 20]);
  });

  it('reports a file that cannot be written', () => {
    expect(() => filled(ours, 'HierarchicalNSW', 'l2').writeIndexSync(pathOf('no/a'))).to.throw(
      'no such file or folder',
    );
  });
});
