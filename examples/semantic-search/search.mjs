// Finds the paragraphs that answer a question, by meaning: node search.mjs "question" [file...]
import { readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { pipeline } from '@huggingface/transformers';
import { VectorIndex } from 'nbnn';

const DOCS = join(import.meta.dirname, '..', '..', 'docs');
const SHORTEST_PARAGRAPH = 60;
const BATCH = 16;

/** Each paragraph of the files, under an id such as `notes.md:12`. */
async function readParagraphs(files) {
  const paragraphs = new Map();
  for (const file of files) {
    let line = 1;
    for (const block of (await readFile(file, 'utf8')).split(/(?<=\n\r?\n)/)) {
      const text = block.replace(/\s+/g, ' ').trim();
      if (text.length >= SHORTEST_PARAGRAPH) paragraphs.set(`${relative('', file)}:${line}`, text);
      line += block.split('\n').length - 1;
    }
  }
  return paragraphs;
}

const [question = 'What happens to a photo that cannot be opened?', ...given] =
  process.argv.slice(2);
const pages = (await readdir(DOCS)).filter((name) => name.endsWith('.md'));
const paragraphs = await readParagraphs(
  given.length > 0 ? given : pages.map((name) => join(DOCS, name)),
);

const model = await pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', { dtype: 'q8' });
const embed = async (texts) => (await model(texts, { pooling: 'mean' })).data;

const index = new VectorIndex({ dimensions: 384, metric: 'cosine' });
const ids = [...paragraphs.keys()];
for (let start = 0; start < ids.length; start += BATCH) {
  const batch = ids.slice(start, start + BATCH);
  await index.add(await embed(batch.map((id) => paragraphs.get(id))), batch);
}

const nearest = index.search(await embed([question]), 3);
console.log(`${question} (${index.size} paragraphs)`);
nearest.ids.forEach((id, rank) => {
  const similarity = (1 - nearest.distances[rank]).toFixed(2);
  console.log(`\n${similarity}  ${id}\n${paragraphs.get(id).slice(0, 300)}`);
});
