// Compiled as an ES module and as CommonJS. Each has its own copy of LangChain's classes.
import { Document } from '@langchain/core/documents';
import { index, type RecordManagerInterface } from '@langchain/core/indexing';
import { RunnableLambda } from '@langchain/core/runnables';
import { VectorStore } from '@langchain/core/vectorstores';
import { NbnnError } from 'nbnn';
import { NbnnVectorStore } from 'nbnn/langchain';

const count = (text: string) => [...'abc'].map((letter) => text.split(letter).length - 1);
const embeddings = {
  embedQuery: async (text: string) => count(text),
  embedDocuments: async (texts: string[]) => texts.map(count),
};
const recordManager: RecordManagerInterface = {
  createSchema: async () => {},
  getTime: async () => 0,
  update: async () => {},
  exists: async (keys) => keys.map(() => false),
  listKeys: async () => [],
  deleteKeys: async () => {},
};

async function main() {
  const vectorStore = new NbnnVectorStore(embeddings);
  const docsSource = ['aa', 'bb'].map((pageContent) => new Document({ pageContent }));
  await index({ docsSource, recordManager, vectorStore });
  const first = RunnableLambda.from((documents: Document[]) => documents[0]!);
  const found = await vectorStore.asRetriever(1).pipe(first).invoke('b');
  const error: unknown = await vectorStore.delete({ filter: {} }).catch((error: unknown) => error);
  const kinds = [vectorStore instanceof VectorStore, found instanceof Document];
  console.log(found.pageContent, ...kinds, error instanceof NbnnError);
}

void main();
