import type { Rows } from '../../lib/bench/rows';
import { readGlosses } from './wordnet';

const DIMENSIONS = 384;
const BATCH = 32;

/** WordNet's glosses through all-MiniLM-L6-v2, in WordNet's order. */
export async function embedGlosses(cacheDir: string): Promise<Rows> {
  const { pipeline } = await import('@huggingface/transformers');
  const embed = await pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', {
    dtype: 'q8',
    cache_dir: cacheDir,
    session_options: { intraOpNumThreads: 1 },
  });
  const glosses = await readGlosses();
  // A batch is padded to its longest text, so texts of one length go together.
  const lengths = glosses.map((gloss) => embed.tokenizer.encode(gloss).length);
  const order = [...glosses.keys()].sort((a, b) => lengths[a] - lengths[b]);
  const values = new Float32Array(glosses.length * DIMENSIONS);
  for (let start = 0; start < order.length; start += BATCH) {
    const rows = order.slice(start, start + BATCH);
    const texts = rows.map((row) => glosses[row]);
    const batch = (await embed(texts, { pooling: 'mean', normalize: true })).data as Float32Array;
    rows.forEach((row, i) => {
      values.set(batch.subarray(i * DIMENSIONS, (i + 1) * DIMENSIONS), row * DIMENSIONS);
    });
  }
  return { values, dimensions: DIMENSIONS };
}
