// Files that a release wrote. Every later release must open them: never regenerate or edit them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { VectorIndex } from '../../lib/search';
import { STRUCTURE_TYPES } from '../../lib/search/internal';
import { Twin } from '../search/support/model';

const FOLDER = join(__dirname, '../fixtures/indexes');

describe('index files of earlier releases', () => {
  const files = readdirSync(FOLDER).filter((name) => name.endsWith('.nbnn'));
  const rows: number[][] = JSON.parse(readFileSync(join(FOLDER, 'rows.json'), 'utf8'));

  it('cover every type', () => {
    expect([...new Set(files.map((name) => name.split('-')[1]))]).to.have.members(STRUCTURE_TYPES);
  });

  // Each holds all the rows but the first ten, which were removed. A name may end in a setting.
  for (const name of files) {
    it(`${name} opens whole`, async () => {
      const [, type, dtype, metric] = name.split(/[-.]/);
      const ids = rows.map((_, i) => (dtype === 'float32' ? `row ${i}` : i));
      for (const mmap of [false, true]) {
        const twin = new Twin({ dimensions: 6 });
        twin.index = await VectorIndex.load(join(FOLDER, name), { mmap });
        twin.record(rows.slice(10), ids.slice(10));
        expect(twin.index.stats()).to.include({ type, dtype, metric });
        expect(twin.index.ids().map((id) => [id, [...twin.index.get(id)!]])).to.deep.equal([
          ...twin.rows,
        ]);
        expect(await twin.recall(rows.slice(0, 10))).to.equal(1);
        expect(await twin.recall(rows.slice(0, 10), 5, { checks: 150 })).to.be.above(0.9);
        await twin.add(rows, ids);
        expect(await twin.recall(rows.slice(0, 10))).to.equal(1);
      }
    });
  }
});
