import { mkdirSync, readdirSync } from 'node:fs';
import { Mastra } from '@mastra/core/mastra';
import { MastraVector } from '@mastra/core/vector';
import { expect } from 'chai';
import { NbnnVector } from '../../../lib/adapters/mastra';
import { expectFailure } from '../../images/helpers';
import { scratchFiles } from '../hnswlib/helpers';

process.env.MASTRA_TELEMETRY_DISABLED = '1';

const indexName = 'notes';
const ROWS = {
  indexName,
  ids: ['a', 'b', 'c'],
  vectors: [
    [1, 0],
    [3, 4],
    [0, 2],
  ],
  metadata: [
    { source: 'x', tags: ['memo'], by: { name: 'Ann', age: 30 } },
    { source: 'x', at: new Date(5) },
    { source: 'y' },
  ],
};

describe('NbnnVector', () => {
  const pathOf = scratchFiles();
  let made = 0;

  for (const place of ['memory', 'a folder']) {
    describe(`in ${place}`, () => {
      let store: NbnnVector;
      const found = async (filter?: any) =>
        (await store.query({ indexName, queryVector: [1, 0], filter }))
          .map(({ id }) => id)
          .join('');

      beforeEach(async () => {
        store = new NbnnVector(place === 'memory' ? {} : { folder: pathOf(`${made++}`) });
        await Promise.all([0, 1].map(() => store.createIndex({ indexName, dimension: 2 })));
        await store.upsert(ROWS);
      });
      afterEach(() => store.close());

      it('is a vector store of Mastra', async () => {
        const mastra = new Mastra({ vectors: { store }, logger: false });
        expect(store).to.be.instanceOf(MastraVector);
        const query = { indexName, queryVector: [0, 5], topK: 1, includeVector: true };
        expect(await mastra.getVector('store').query(query)).to.deep.equal([
          { id: 'c', score: 1, metadata: { source: 'y' }, vector: [0, 2] },
        ]);
        expect(await store.describeIndex({ indexName })).to.deep.equal({
          dimension: 2,
          count: 3,
          metric: 'cosine',
        });
      });

      it("reads Mastra's filters", async () => {
        const cases: [unknown, string][] = [
          [null, 'abc'],
          [{}, 'abc'],
          [{ source: ['y', 'z'] }, 'c'],
          [{ by: { name: 'Ann', age: { $gt: 20 } } }, 'a'],
          [{ $not: { source: 'x', tags: 'memo' } }, 'bc'],
          [{ $or: [{ at: { $gte: new Date(5) } }, { source: ['y'] }] }, 'bc'],
        ];
        for (const [filter, ids] of cases) expect(await found(filter)).to.equal(ids);
        expect(await store.query({ indexName, filter: { source: 'y' } })).to.deep.equal([
          { id: 'c', score: 0, metadata: { source: 'y' } },
        ]);
        await expectFailure(found({ source: { $regex: 'x' } }), 'INVALID_ARGUMENT', '$regex');
        await expectFailure(found({ source: undefined }), 'INVALID_ARGUMENT', 'source');
      });

      it("replaces a source's chunks as one change", async () => {
        const replace = (vectors: number[][]) =>
          store.upsert({ indexName, vectors, ids: ['d'], deleteFilter: { source: 'x' } });
        await expectFailure(replace([[1]]), 'INVALID_VECTOR');
        expect(await found()).to.equal('abc');
        await replace([[1, 1]]);
        expect(await found()).to.equal('dc');
      });

      it('updates and deletes in the order of the calls', async () => {
        await Promise.all([
          store.deleteVector({ indexName, id: 'b' }),
          store.updateVector({ indexName, filter: { source: 'x' }, update: { vector: [-1, 0] } }),
          store.updateVector({ indexName, id: 'c', update: { metadata: { source: 'z' } } }),
        ]);
        expect([await found(), await found({ tags: 'memo' })]).to.deep.equal(['ca', 'a']);
        await store.deleteVectors({ indexName, filter: { source: 'z' } });
        await expectFailure(store.deleteVectors({ indexName, filter: {} }), 'INVALID_ARGUMENT');
        const update = { metadata: {} };
        await expectFailure(
          store.updateVector({ indexName, filter: {}, update }),
          'INVALID_ARGUMENT',
        );
        expect(await found({ source: 'x' })).to.equal('a');
      });

      it('keeps indexes apart, each with its metric', async () => {
        for (const [metric, score] of [
          ['euclidean', 1 / 3],
          ['dotproduct', 8],
        ] as const) {
          await store.createIndex({ indexName: metric, dimension: 2, metric });
          await store.upsert({ indexName: metric, vectors: [[0, 2]] });
          const [nearest] = await store.query({ indexName: metric, queryVector: [0, 4] });
          expect(nearest.score).to.be.closeTo(score, 1e-6);
        }
        await store.deleteIndex({ indexName });
        expect(await store.listIndexes()).to.deep.equal(['dotproduct', 'euclidean']);
        await expectFailure(found(), 'INVALID_ARGUMENT', 'createIndex');
        const other = { indexName: 'euclidean', dimension: 3 };
        await expectFailure(store.createIndex(other), 'INVALID_ARGUMENT', '2 dimensions');
      });
    });
  }

  it('has its indexes after a restart, and touches nothing else in the folder', async () => {
    const folder = pathOf('kept');
    mkdirSync(`${folder}/photos`, { recursive: true });
    const first = new NbnnVector({ folder });
    await first.createIndex({ indexName, dimension: 2 });
    await first.upsert(ROWS);
    await first.close();

    const second = new NbnnVector({ folder });
    expect(await second.listIndexes()).to.deep.equal([indexName]);
    const [nearest] = await second.query({ indexName, queryVector: [3, 4] });
    expect(nearest.metadata).to.deep.equal(ROWS.metadata[1]);
    await second.deleteIndex({ indexName: 'photos' });
    await expectFailure(
      second.deleteIndex({ indexName: '../kept' }),
      'INVALID_ARGUMENT',
      'indexName',
    );
    await second.deleteIndex({ indexName });
    expect(readdirSync(folder)).to.deep.equal(['photos']);
  });
});
