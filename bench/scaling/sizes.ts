import { statSync } from 'node:fs';
import { readVectorFile } from '../../lib/bench/files';
import { VectorIndex } from '../../lib/search';
import { dataFolder } from '../cache';
import { publish } from '../figures';
import { caltech, caltechModel } from './common';
import { largeIndex } from './mapped';

export async function sizes(): Promise<void> {
  const perImage = statSync(await caltechModel()).size / (await caltech()).train.length;
  const rows = [
    ['Data', 'Size'],
    ['`local-nbnn` on Caltech-101', `${(perImage / 1e6).toFixed(2)} MB a training image`],
  ];

  const { values, dimensions } = (await readVectorFile(dataFolder('vectors/sift10k.bvecs'))).base;
  // It spills as a large index does by default.
  using bytes = new VectorIndex({ dimensions, dtype: 'uint8', type: 'ivf', spill: 50 });
  await bytes.add(values);
  using floats = await VectorIndex.load((await largeIndex())[0], { mmap: true });
  for (const index of [bytes, floats]) {
    const perVector = index.stats().bytes / index.size;
    rows.push([
      `\`ivf\`, ${index.dimensions} × ${index.dtype}`,
      `${perVector.toFixed(0)} bytes a vector`,
    ]);
  }
  publish({
    page: 'benchmarks',
    title: 'Sizes',
    command: 'npm run bench:scaling -- sizes',
    method: `For [sizing shards](scaling.md#sizing). The bytes are 10,000 of BIGANN (Jégou and Amsaleg), with the \`spill\` of a
      large index, and the floats are 520,000 clustered vectors.`,
    results: [rows],
  });
}
