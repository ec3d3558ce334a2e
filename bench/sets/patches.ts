import { join } from 'node:path';
import { countOf, drawRows, pickRows, rowOf, type Rows, type Split } from '../../lib/bench/rows';
import { Random } from '../../lib/core/random';
import { loadImageFolder } from '../../lib/images';
import { decodeImage } from '../../lib/images/decode';
import { loadDinov2 } from '../../lib/images/dinov2';
import { TOKEN_DIMENSIONS } from '../../lib/images/dinov2/tokens';
import { dataFolder } from '../cache';
import type { GroupedRows } from './embed';

const FOLDERS = ['caltech101', 'flowers', join('scene15', 'train'), join('scene15', 'test')];
const QUERY_IMAGES = 500;

export async function shuffledPhotos(): Promise<string[]> {
  const examples = await Promise.all(FOLDERS.map((folder) => loadImageFolder(dataFolder(folder))));
  return new Random(0).shuffled(examples.flat().map(({ image }) => image));
}

/** A ReLU can leave nothing of a patch, which then has no cosine. */
function withoutZeros(rows: Rows): Rows {
  const kept = [...Array(countOf(rows)).keys()].filter((row) => rowOf(rows, row).some(Boolean));
  return kept.length === countOf(rows) ? rows : pickRows(rows, kept);
}

/** The patches of `imageCount` photos, in image order, with queries from other photos. */
export async function describePatches(
  describe: (images: string[]) => Promise<Rows>,
  imageCount: number,
  queryCount: number,
): Promise<Split> {
  const images = await shuffledPhotos();
  const others = await describe(images.slice(-Math.min(QUERY_IMAGES, imageCount)));
  return {
    base: withoutZeros(await describe(images.slice(0, imageCount))),
    queries: pickRows(others, drawRows(others, queryCount, 0)),
  };
}

/** About 256 patches of each image, from the package's own DINOv2. */
export async function dinov2Patches(images: string[]): Promise<GroupedRows> {
  const network = await loadDinov2();
  const parts: Buffer[] = [];
  for (const image of images) {
    const { patches } = await network(await decodeImage(image, { colour: 'rgb', maxSize: 300 }));
    parts.push(Buffer.from(patches.slice().buffer));
  }
  return {
    values: new Float32Array(Buffer.concat(parts).buffer),
    dimensions: TOKEN_DIMENSIONS,
    counts: Int32Array.from(parts, ({ length }) => length / 4 / TOKEN_DIMENSIONS),
  };
}
