import { Document } from '@langchain/core/documents';
import { Embeddings } from '@langchain/core/embeddings';
import { VectorStore, VectorStoreRetriever } from '@langchain/core/vectorstores';
import { expect } from 'chai';
import { type NbnnFilter, NbnnVectorStore } from '../../../lib/adapters/langchain';
import { expectFailure } from '../../images/helpers';
import { scratchFiles } from '../hnswlib/helpers';

const WORDS = ['cat', 'dog', 'fish', 'bird'];

class WordCounts extends Embeddings {
  async embedQuery(text: string) {
    return WORDS.map((word) => text.split(word).length - 1);
  }
  embedDocuments(texts: string[]) {
    return Promise.all(texts.map((text) => this.embedQuery(text)));
  }
}

const embeddings = new WordCounts({});
const DOCUMENTS = [
  { id: 'a', pageContent: 'cat', metadata: { year: 2020, tags: ['pet'] } },
  { id: 'b', pageContent: 'cat cat cat dog', metadata: { year: 2021 } },
  { id: '__proto__', pageContent: 'cat fish\n', metadata: { year: 2022 } },
  { id: 'd', pageContent: 'bird é', metadata: {} },
].map((fields) => new Document(fields));

const idsOf = (documents: { id?: string }[]) => documents.map(({ id }) => id);

describe('NbnnVectorStore', () => {
  const pathOf = scratchFiles();
  let store: NbnnVectorStore;
  beforeEach(async () => (store = await NbnnVectorStore.fromDocuments(DOCUMENTS, embeddings)));

  it("serves LangChain's retriever, alone and in a chain", async () => {
    const retriever = store.asRetriever({ k: 2, filter: { year: { $gt: 2020 } } });
    expect(store).to.be.instanceOf(VectorStore);
    expect(retriever).to.be.instanceOf(VectorStoreRetriever);
    expect(await retriever.invoke('cat')).to.deep.equal(DOCUMENTS.slice(1, 3));
    expect(await retriever.pipe(idsOf).batch(['fish', 'dog'])).to.deep.equal([
      ['__proto__', 'b'],
      ['b', '__proto__'],
    ]);
  });

  it('prefers unlike documents under maximal marginal relevance', async () => {
    const retriever = store.asRetriever({
      k: 2,
      searchType: 'mmr',
      searchKwargs: { fetchK: 3, lambda: 0.3 },
    });
    expect(idsOf(await retriever.invoke('cat'))).to.deep.equal(['a', '__proto__']);
  });

  it('scores nearer documents higher under every metric', async () => {
    const expected = { cosine: [1, 3 / Math.sqrt(10)], ip: [3, 1], l2: [1, 0.5] };
    for (const [metric, scores] of Object.entries(expected)) {
      const other = await NbnnVectorStore.fromDocuments(DOCUMENTS, embeddings, {
        metric: metric as any,
      });
      const found = await other.similaritySearchWithScore('cat', 2);
      scores.forEach((score, at) => expect(found[at][1], metric).to.be.closeTo(score, 1e-6));
    }
  });

  it('filters by metadata and by function', async () => {
    const cases: [NbnnFilter, string[]][] = [
      [{ year: 2021 }, ['b']],
      [{ tags: ['pet'], year: 2020 }, ['a']],
      [{ year: { $in: [2020, 2022] } }, ['a', '__proto__']],
      [{ year: { $nin: [2020], $ne: 2022 } }, ['b', 'd']],
      [{ year: { $gte: 2021, $lt: 2022 } }, ['b']],
      [{ year: 1 }, []],
      [({ pageContent }) => pageContent.includes('bird'), ['d']],
    ];
    for (const [filter, ids] of cases)
      expect(idsOf(await store.similaritySearch('cat', 9, filter))).to.deep.equal(ids);
    await expectFailure(
      store.similaritySearch('cat', 1, { year: { $like: 1 } }),
      'INVALID_ARGUMENT',
      '$like',
    );
    await expectFailure(store.similaritySearch('cat', 1, { $or: [] }), 'INVALID_ARGUMENT', '$or');
  });

  it('makes ids, takes ids, replaces and deletes', async () => {
    const [made] = await store.addDocuments([{ pageContent: 'dog', metadata: {} }]);
    await store.addDocuments([{ pageContent: 'bird bird', metadata: {} }], { ids: ['a'] });
    expect(idsOf(await store.similaritySearch('dog', 1))).to.deep.equal([made]);
    await store.delete({ ids: ['d', 'unknown'] });
    await store.delete({ filter: { year: 2021 } });
    expect((await store.similaritySearch('bird', 1))[0]).to.include({
      id: 'a',
      pageContent: 'bird bird',
    });
    expect(idsOf(await store.getByIds(['b', 'd', 'a']))).to.deep.equal(['a']);
    expect(store.size).to.equal(3);
  });

  it('is unchanged by a bad call, or by a change to a result', async () => {
    const two = DOCUMENTS.slice(0, 2);
    await expectFailure(
      store.addVectors(
        [
          [0, 0, 0, 1],
          [1, 2],
        ],
        two,
      ),
      'INVALID_VECTOR',
      'row 1',
    );
    await expectFailure(store.addVectors([[0, 0, 0, 1]], two), 'INVALID_ARGUMENT', 'vectors');
    await expectFailure(store.delete({}), 'INVALID_ARGUMENT', 'ids or a filter');
    await expectFailure(store.delete({ filter: {} }), 'INVALID_ARGUMENT', 'condition');
    (await store.similaritySearch('cat', 1))[0].metadata.year = 0;
    expect(await store.similaritySearch('cat', 4)).to.deep.equal(DOCUMENTS);
    expect(() => new NbnnVectorStore(embeddings, { space: 'l2' } as any)).to.throw('space');
  });

  it('saves and loads, and goes on', async () => {
    await store.save(pathOf('new/store'));
    const loaded = await NbnnVectorStore.load(pathOf('new/store'), embeddings);
    expect(await loaded.similaritySearchWithScore('cat', 4)).to.deep.equal(
      await store.similaritySearchWithScore('cat', 4),
    );
    await loaded.addDocuments([{ id: 'e', pageContent: 'dog', metadata: {} }]);
    expect(idsOf(await loaded.similaritySearch('dog', 1))).to.deep.equal(['e']);
    await expectFailure(NbnnVectorStore.load(pathOf('none'), embeddings), 'FILE_NOT_FOUND', 'none');
  });

  it('works when empty, and keeps its options through a file', async () => {
    await (
      await NbnnVectorStore.fromTexts([], {}, embeddings, { metric: 'ip' })
    ).save(pathOf('empty'));
    const loaded = await NbnnVectorStore.load(pathOf('empty'), embeddings);
    expect(await loaded.similaritySearch('cat')).to.deep.equal([]);
    await loaded.addDocuments(DOCUMENTS);
    expect((await loaded.similaritySearchWithScore('cat', 1))[0][1]).to.equal(3);
  });
});
