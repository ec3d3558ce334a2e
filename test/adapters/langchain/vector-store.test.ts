import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { Document } from '@langchain/core/documents';
import { Embeddings } from '@langchain/core/embeddings';
import { SemanticSimilarityExampleSelector } from '@langchain/core/example_selectors';
import {
  BasicTranslator,
  Comparison,
  FunctionalTranslator,
  Operation,
  StructuredQuery,
} from '@langchain/core/structured_query';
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
      [{}, ['a', 'b', '__proto__', 'd']],
      [{ $or: [{ year: 2022 }, { tags: 'pet' }] }, ['a', '__proto__']],
      [{ tags: { $in: ['pet'] } }, ['a']],
      [{ tags: { $nin: ['pet'] } }, ['b', '__proto__', 'd']],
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
    await store.delete({ ids: ['a'], filter: { year: 2020 } });
    await store.delete({ ids: ['__proto__'], filter: ({ pageContent }) => pageContent === 'dog' });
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
    (await store.similaritySearch('cat', 1))[0].metadata.tags.push('seen');
    const odd = { pageContent: 'cat', metadata: { size: 1n } };
    await expectFailure(store.addDocuments([DOCUMENTS[0], odd]), 'INVALID_ARGUMENT', 'size');
    await expectFailure(store.delete({ filter: { $and: [{}] } }), 'INVALID_ARGUMENT');
    await expectFailure(store.delete({ filter: { year: undefined } }), 'INVALID_ARGUMENT', 'year');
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

  it('compares dates and inner keys, before and after a save', async () => {
    const metadatas = [{ at: new Date(1), loc: { page: 1 } }, { at: new Date(9) }, { at: null }];
    const dated = await NbnnVectorStore.fromTexts(['cat', 'dog', 'fish'], metadatas, embeddings);
    await dated.save(pathOf('dated'));
    for (const each of [dated, await NbnnVectorStore.load(pathOf('dated'), embeddings)]) {
      for (const filter of [{ at: { $lt: new Date(5) } }, { 'loc.page': 1 }]) {
        const found = await each.similaritySearch('dog', 3, filter);
        expect(found.map(({ metadata }) => metadata)).to.deep.equal([metadatas[0]]);
      }
    }
  });

  it('takes the filters of a self-query retriever, and serves an example selector', async () => {
    const years = [new Comparison('gt', 'year', 2020), new Comparison('ne', 'year', 2022)];
    const query = new StructuredQuery('cat', new Operation('and', years));
    for (const translator of [new BasicTranslator(), new FunctionalTranslator()]) {
      const { filter } = translator.visitStructuredQuery(query) as any;
      expect(idsOf(await store.similaritySearch('cat', 4, filter))).to.deep.equal(['b']);
    }
    const examples = [
      { input: 'cat', output: 'meow' },
      { input: 'dog', output: 'woof' },
    ];
    const selector = await SemanticSimilarityExampleSelector.fromExamples(
      examples,
      embeddings,
      NbnnVectorStore,
      { k: 1, inputKeys: ['input'] },
    );
    expect(await selector.selectExamples({ input: 'dog' })).to.deep.equal([examples[1]]);
  });

  it('shows a filter function each document as it is now', async () => {
    const of2020 = async () =>
      idsOf(await store.similaritySearch('cat', 9, ({ metadata }) => metadata.year === 2020));
    expect(await of2020()).to.deep.equal(['a']);
    const replaced = [
      { id: 'a', pageContent: 'cat', metadata: {} },
      { ...DOCUMENTS[0], id: 'b' },
    ];
    await Promise.all([store.addDocuments(replaced), of2020()]);
    expect(await of2020()).to.deep.equal(['b']);
  });

  it('applies writes in the order of the calls', async () => {
    const fresh = new NbnnVectorStore(embeddings);
    await expectFailure(fresh.addVectors([[1, NaN]], [DOCUMENTS[0]]), 'INVALID_VECTOR');
    const add = (at: number) => fresh.addVectors([[1, at, 0, 0]], [DOCUMENTS[at]]);
    const year = ({ metadata }: any) => metadata.year === 2021;
    await Promise.all([
      add(0),
      add(1),
      fresh.delete({ ids: ['a'] }),
      fresh.delete({ filter: year }),
      add(2),
    ]);
    expect(idsOf(await fresh.similaritySearch('cat', 4))).to.deep.equal(['__proto__']);
  });

  it('keeps texts and metadata in a folder, through a kill', async () => {
    const folder = pathOf('folder');
    const program = `require('./lib/adapters/langchain').NbnnVectorStore.open(process.argv[1], {}, { metric: 'ip' })
      .then(async (store) => {
        const documents = ['a', 'b'].map((id) => ({ id, pageContent: id + id, metadata: { at: new Date(5) } }));
        await store.addVectors([[2, 0, 0, 0], [3, 0, 0, 0]], documents);
        await store.delete({ ids: ['b'] });
        process.kill(process.pid, 'SIGKILL');
      })`;
    const { stderr } = spawnSync(process.execPath, ['--require', 'tsx/cjs', '-e', program, folder]);
    expect(`${stderr}`).to.equal('');
    const opened = await NbnnVectorStore.open(folder, embeddings);
    const kept = new Document({ id: 'a', pageContent: 'aa', metadata: { at: new Date(5) } });
    expect(await opened.similaritySearchWithScore('cat', 4)).to.deep.equal([[kept, 2]]);
    await expectFailure(NbnnVectorStore.open(folder, embeddings), 'LOCKED');

    const reader = await NbnnVectorStore.open(folder, embeddings, { readOnly: true });
    await opened.addDocuments(DOCUMENTS);
    await reader.refresh();
    expect(await reader.getByIds(['b'])).to.deep.equal([DOCUMENTS[1]]);
    await Promise.all([opened.close(), reader.close()]);
    await expectFailure(opened.similaritySearch('cat'), 'DISPOSED');
  });

  for (const how of ['load', 'open'] as const) {
    it(`${how}s the stores that 0.1.0 saved, whole`, async () => {
      const opened = (name: string) => {
        cpSync(join(__dirname, '../../fixtures/langchain', name), pathOf(how + name), {
          recursive: true,
        });
        return NbnnVectorStore[how](pathOf(how + name), embeddings);
      };
      const [old, empty] = [await opened('v1-store'), await opened('v1-empty')];
      const found = await old.similaritySearchWithScore('cat', 9);
      expect(
        found.map(([{ id, pageContent, metadata }, score]) => [id, pageContent, metadata, score]),
      ).to.deep.equal([
        ['b', 'cat cat cat dog é\n', { year: 2021, at: '1970-01-01T00:00:00.000Z', none: null }, 3],
        ['a', 'cat', { year: 2020, tags: ['pet'], loc: { lines: { from: 1 } } }, 1],
        ['__proto__', 'fish', JSON.parse('{"__proto__":1,"a.b":2,"$ref":3}'), 0],
      ]);
      expect(idsOf(await old.similaritySearch('cat', 9, { tags: 'pet' }))).to.deep.equal(['a']);
      await empty.addDocuments(DOCUMENTS);
      expect((await empty.similaritySearchWithScore('cat', 1))[0][1]).to.equal(3);
      await Promise.all([old.close(), empty.close()]);
    });
  }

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
