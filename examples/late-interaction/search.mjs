// node search.mjs <cran.all.1400.xml> <index folder> <question>...
import { readFile } from 'node:fs/promises';
import { VectorIndex } from 'nbnn';
import { DIMENSIONS, loadColbert } from './colbert.mjs';

const [collection, folder, ...questions] = process.argv.slice(2);
if (questions.length === 0) {
  console.error('Usage: node search.mjs <cran.all.1400.xml> <index folder> <question>...');
  process.exit(2);
}

const elementOf = (xml, tag) =>
  xml
    .match(new RegExp(`<${tag}>(.*?)</${tag}>`, 's'))[1]
    .replace(/\s+/g, ' ')
    .trim();
const abstracts = (await readFile(collection, 'utf8')).match(/<doc>.*?<\/doc>/gs);
const { encodeDocument, encodeQuery } = await loadColbert();
const index = await VectorIndex.open(folder, { dimensions: DIMENSIONS, metric: 'cosine' });

// Each abstract is one write, so a run that was stopped goes on where it was.
for (const [done, xml] of abstracts.entries()) {
  const document = Number(elementOf(xml, 'docno'));
  if (index.count({ document }) > 0) continue;
  if (done % 100 === 0) console.error(`Encoding: ${done} of ${abstracts.length} abstracts`);
  const vectors = await encodeDocument(elementOf(xml, 'text'));
  const metadata = [{ document, title: elementOf(xml, 'title') }];
  await index.add(vectors, undefined, { metadata, runs: [vectors.length] });
}

for (const question of questions) {
  const queries = await encodeQuery(question);
  const { groups, distances, metadata } = await index.searchGroups(queries, 5, {
    by: 'document',
    metadata: true,
  });
  console.log(`\n${question}`);
  groups.forEach((document, rank) => {
    const maxSim = queries.length - distances[rank];
    console.log(`  ${maxSim.toFixed(1)}  ${String(document).padStart(4)}  ${metadata[rank].title}`);
  });
}
await index.close();
