// Files that a release wrote. Every later release must open them: never regenerate or edit them.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { VectorIndex } from '../../lib/search';
import { STRUCTURE_TYPES } from '../../lib/search/internal';
import { distance, Twin } from '../search/support/model';
import { useFolder } from '../search/support/process';
import { clustered, range } from '../search/support/vectors';

const FOLDER = join(__dirname, '../fixtures/indexes');
const STORES = join(__dirname, '../fixtures/stores');

describe('index files of earlier releases', () => {
  const files = readdirSync(FOLDER).filter((name) => name.endsWith('.nbnn'));
  const rows: number[][] = JSON.parse(readFileSync(join(FOLDER, 'rows.json'), 'utf8'));

  const pathOf = useFolder();

  it('cover every type, in each format', () => {
    for (const format of ['v1', 'v2']) {
      const types = files
        .filter((name) => name.startsWith(format))
        .map((name) => name.split('-')[1]);
      expect([...new Set(types)]).to.have.members(STRUCTURE_TYPES);
    }
  });

  function checkRowsFrom(first: number, index: VectorIndex) {
    const content = (n: number) => [
      n,
      rows[n],
      { n: n >> 1, at: new Date(n >> 1), tags: ['é', null, true], inner: { text: '\ud800' } },
    ];
    expect(index.ids().map((id) => [id, [...index.get(id)!], index.getMetadata(id)])).to.deep.equal(
      range(rows.length - first, first).map(content),
    );
    expect(index.search(rows[41], 5, { where: { at: new Date(20) } }).ids).to.deep.equal([41, 40]);
  }

  it('v2-metadata.nbnn opens whole', async () => {
    for (const mmap of [false, true])
      checkRowsFrom(0, await VectorIndex.load(join(STORES, 'v2-metadata.nbnn'), { mmap }));
  });

  // It has a data file, and a log with each kind of change.
  it('v2-folder opens whole', async () => {
    cpSync(join(STORES, 'v2-folder'), pathOf(), { recursive: true });
    for (const readOnly of [true, false, false]) {
      await using index = await VectorIndex.open(pathOf(), { readOnly });
      checkRowsFrom(10, index);
    }
  });

  it('v2-compact.nbnn opens whole', async () => {
    const index = await VectorIndex.load<string>(join(STORES, 'v2-compact.nbnn'));
    expect(index.ids()).to.deep.equal(range(4200).map(String));
    clustered(16)(4200).forEach((row, id) => {
      expect(distance('l2', row, index.get(`${id}`)!)).to.be.within(1e-9, 0.5);
      if (id % 100 === 0) expect(index.search(row, 1).ids).to.deep.equal([`${id}`]);
    });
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
