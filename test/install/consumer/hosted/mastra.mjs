import { createRequire } from 'node:module';

for (const load of [(name) => import(name), createRequire(import.meta.url)]) {
  const [{ MastraVector }, { NbnnVector }] = [
    await load('@mastra/core/vector'),
    await load('nbnn/mastra'),
  ];
  const store = new NbnnVector();
  await store.createIndex({ indexName: 'notes', dimension: 2 });
  await store.upsert({ indexName: 'notes', vectors: [[1, 0]], ids: ['a'] });
  const [{ id }] = await store.query({ indexName: 'notes', queryVector: [1, 1] });
  console.log(id, store instanceof MastraVector);
}
