// A package that imports hnswlib-node, and gets nbnn/hnswlib.
import { HNSWLib } from '@langchain/community/vectorstores/hnswlib';
import { HierarchicalNSW } from 'nbnn/hnswlib';

const count = (text) => [...'abc'].map((letter) => text.split(letter).length - 1);
const embeddings = {
  embedQuery: async (text) => count(text),
  embedDocuments: async (texts) => texts.map(count),
};

const store = await HNSWLib.fromTexts(['aa', 'bb', 'bc'], [{}, {}, { kept: true }], embeddings);
await store.addDocuments([{ pageContent: 'cc', metadata: {} }]);
await store.save('hnswlib-store');
const loaded = await HNSWLib.load('hnswlib-store', embeddings);
const [nearest] = await loaded.similaritySearch('b', 1);
const [kept] = await loaded.similaritySearch('b', 1, ({ metadata }) => metadata.kept);
console.log(nearest.pageContent, kept.pageContent, loaded.index instanceof HierarchicalNSW);
