// Writes patch descriptors as a data set for `nbnn bench`: node write-patches.mjs <image folder>
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import sharp from 'sharp';
import { CACHE, DIMENSIONS, loadDinov2, PATCHES } from './dinov2.mjs';

const QUERIES = 10_000;

const [folder] = process.argv.slice(2);
const names = await readdir(folder, { recursive: true });
const files = names.filter((name) => /\.(jpe?g|png)$/i.test(name)).sort();
const tokensOf = await loadDinov2();

/** The patches of every tenth image, each as one record of a .fvecs file. */
async function records(firstImage) {
  const found = [];
  for (let i = firstImage; i < files.length; i += 10) {
    const image = sharp(join(folder, files[i])).toColourspace('srgb');
    const { data, info } = await image.raw().toBuffer({ resolveWithObject: true });
    const tokens = await tokensOf({ data, ...info });
    for (let patch = 1; patch <= PATCHES; patch++) {
      const record = tokens.slice(patch * DIMENSIONS - 1, (patch + 1) * DIMENSIONS);
      new Int32Array(record.buffer)[0] = DIMENSIONS;
      found.push(record);
    }
  }
  return found;
}

const others = await records(5);
// A large prime stride, so that neighbouring queries come from different images.
const queries = others.slice(0, QUERIES).map((_, i) => others[(i * 1_000_003) % others.length]);
const target = join(CACHE, 'dinov2-patches');
await mkdir(target, { recursive: true });
await writeFile(join(target, 'base.fvecs'), await records(0));
await writeFile(join(target, 'queries.fvecs'), queries);
console.log(`Wrote base.fvecs and queries.fvecs in ${target}`);
