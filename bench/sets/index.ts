import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readVecs, writeVecs } from '../../lib/bench/files/vecs';
import { drawRows, holdOut, pickRows, type Split } from '../../lib/bench/rows';
import { Scorer } from '../../lib/bench/score';
import { findTruth } from '../../lib/bench/truth';
import type { Dtype, Metric } from '../../lib/search';
import { CACHE, cachedFile, readInt32s } from '../cache';
import { embed } from './embed';
import { readFashionMnist } from './fashion-mnist';
import { readGlove } from './glove';
import { embedGlosses } from './minilm';
import { describePatches, dinov2Patches } from './patches';
import { describeScenes } from './sift';
import { readDefinitions } from './wordnet';

interface Recipe {
  metric: Metric;
  dtype: Dtype;
  make(): Promise<Split>;
}

/** A set of vectors with its queries, none of which is a row of the base. */
export interface DataSet extends Split {
  metric: Metric;
  folder: string;
  baseFile: string;
  scorer: Scorer;
}

export const QUERIES = 10_000;
const TRUTH_DEPTH = 100;

const bytes = (make: Recipe['make']): Recipe => ({ metric: 'l2', dtype: 'uint8', make });
const embeddings = (make: Recipe['make']): Recipe => ({ metric: 'cosine', dtype: 'float32', make });

async function sampleOf(name: 'sift' | 'mpnet', size: number): Promise<Split> {
  const { base, queries } = await loadSet(name);
  return {
    base: pickRows(
      base,
      drawRows(base, size, 0).sort((a, b) => a - b),
    ),
    queries,
  };
}

const RECIPES = {
  sift: bytes(() => describeScenes(1e6, QUERIES)),
  glove: embeddings(async () => holdOut(await readGlove(), QUERIES, 0)),
  'fashion-mnist': bytes(readFashionMnist),
  minilm: embeddings(async () => holdOut(await embedGlosses(join(CACHE, 'models')), QUERIES, 0)),
  mpnet: embeddings(async () => holdOut(await embed('mpnet', await readDefinitions()), QUERIES, 0)),
  'vit-patches': embeddings(() => describePatches((all) => embed('vit', all), 5103, QUERIES)),
  'resnet-cells': embeddings(() => describePatches((all) => embed('resnet', all), 6123, QUERIES)),
  'dinov2-patches': embeddings(() => describePatches(dinov2Patches, 437, QUERIES)),
  'mpnet-5k': embeddings(() => sampleOf('mpnet', 5e3)),
  'sift-1k': bytes(() => sampleOf('sift', 1e3)),
  'sift-10k': bytes(() => sampleOf('sift', 1e4)),
  'sift-100k': bytes(() => sampleOf('sift', 1e5)),
  'sift-10m': bytes(() => describeScenes(1e7, QUERIES)),
};

export type SetName = keyof typeof RECIPES;

/** Reads a set and its true neighbours from the cache, and makes them if they are not there. */
export async function loadSet(name: SetName): Promise<DataSet> {
  const { metric, dtype, make } = RECIPES[name];
  const folder = join(CACHE, name);
  let made: Split | undefined;
  const fileOf = (part: keyof Split): Promise<string> =>
    cachedFile(join(folder, `${part}.${dtype === 'uint8' ? 'b' : 'f'}vecs`), async (path) =>
      writeVecs(path, (made ??= await make())[part]),
    );
  const baseFile = await fileOf('base');
  const split = {
    base: await readVecs(baseFile, dtype),
    queries: await readVecs(await fileOf('queries'), dtype),
  };
  const truthFile = await cachedFile(join(folder, 'truth.int32'), async (path) =>
    writeFile(path, (await findTruth(split, metric, TRUTH_DEPTH)).ids),
  );
  const ids = await readInt32s(truthFile);
  const scorer = new Scorer(split, metric, { ids, depth: TRUTH_DEPTH });
  return { ...split, metric, folder, baseFile, scorer };
}
