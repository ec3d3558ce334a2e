import { countOf, drawRows, pickRows, type Rows, type Split } from '../../lib/bench/rows';
import { denseSift, loadImageFolder } from '../../lib/images';
import { dataFolder } from '../cache';

const DIMENSIONS = 128;

/** `total` descriptors, in image order: an equal share from a random part of each image's grid. */
async function describeFolder(folder: string, total: number): Promise<Rows> {
  const examples = await loadImageFolder(folder);
  const values = new Uint8Array(total * DIMENSIONS);
  let filled = 0;
  for (const [at, { image }] of examples.entries()) {
    const all = { values: (await denseSift(image)).descriptors, dimensions: DIMENSIONS };
    const share = Math.ceil((total - filled) / (examples.length - at));
    const rows = pickRows(
      all,
      drawRows(all, share, at).sort((a, b) => a - b),
    );
    values.set(rows.values, filled * DIMENSIONS);
    filled += countOf(rows);
  }
  return { values: values.subarray(0, filled * DIMENSIONS), dimensions: DIMENSIONS };
}

/** Dense SIFT of 15-Scene's training images, with queries from its test images. */
export async function describeScenes(size: number, queryCount: number): Promise<Split> {
  const base = await describeFolder(dataFolder('scene15', 'train'), size);
  const queries = await describeFolder(dataFolder('scene15', 'test'), queryCount);
  // Any first part of the queries is then a fair sample of them.
  return { base, queries: pickRows(queries, drawRows(queries, queryCount, 0)) };
}
