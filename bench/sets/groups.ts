// Sets in which a document and a query are each a run of vectors: ColBERT's unit token vectors, or
// the patches of a photo.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readVecs, writeVecs } from '../../lib/bench/files/vecs';
import { Random } from '../../lib/core/random';
import { CACHE, cachedFile, cachedJson, readInt32s } from '../cache';
import { readAbstracts, readJudgments, readQuestions } from './cranfield';
import { embed, type GroupedRows } from './embed';
import { dinov2Patches, shuffledPhotos } from './patches';
import { readDefinitions } from './wordnet';

type Part = 'documents' | 'queries';
type Texts = Record<Part, string[]>;

export interface GroupSet extends Record<Part, GroupedRows> {
  folder: string;
  /** For each query, the documents that people judged relevant. */
  relevant?: number[][];
}

const WORDNET_QUERIES = 500;

const RECIPES = {
  cranfield: async (): Promise<Texts> => ({
    documents: await readAbstracts(),
    queries: await readQuestions(),
  }),
  'wordnet-tokens': async (): Promise<Texts> => {
    const texts = new Random(0).shuffled(await readDefinitions());
    return { documents: texts.slice(WORDNET_QUERIES), queries: texts.slice(0, WORDNET_QUERIES) };
  },
  'dinov2-images': async (): Promise<Texts> => {
    const photos = await shuffledPhotos();
    return { documents: photos.slice(0, 1000), queries: photos.slice(-50) };
  },
};

export type GroupSetName = keyof typeof RECIPES;

/** Reads a set from the cache, and makes it if it is not there. */
export async function loadGroupSet(name: GroupSetName): Promise<GroupSet> {
  const folder = join(CACHE, name);
  async function load(part: Part): Promise<GroupedRows> {
    const countsFile = join(folder, `${part}.int32`);
    const file = await cachedFile(join(folder, `${part}.fvecs`), async (path) => {
      const inputs = (await RECIPES[name]())[part];
      const rows = await (name === 'dinov2-images'
        ? dinov2Patches(inputs)
        : embed(`colbert-${part}`, inputs));
      await writeFile(countsFile, rows.counts);
      await writeVecs(path, rows);
    });
    return { ...(await readVecs(file, 'float32')), counts: await readInt32s(countsFile) };
  }
  const set = { folder, documents: await load('documents'), queries: await load('queries') };
  if (name !== 'cranfield') return set;
  return { ...set, relevant: await cachedJson(join(folder, 'relevant.json'), readJudgments) };
}
