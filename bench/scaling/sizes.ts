import { statSync } from 'node:fs';
import { readVectorFile } from '../../lib/bench/files';
import { VectorIndex } from '../../lib/search';
import { caltech, caltechModel, dataPath } from './common';
import { largeIndex } from './mapped';

/** The sizes that the sizing table is worked out from. */
export async function sizes(): Promise<void> {
  const perImage = statSync(await caltechModel()).size / (await caltech()).train.length;
  console.log(`Local NBNN: ${(perImage / 1e6).toFixed(3)} MB a training image`);

  const { values, dimensions } = (await readVectorFile(dataPath('vectors/sift10k.bvecs'))).base;
  // It spills as a large index does by default.
  using bytes = new VectorIndex({ dimensions, dtype: 'uint8', type: 'ivf', spill: 20 });
  await bytes.add(values);
  using floats = await VectorIndex.load((await largeIndex())[0], { mmap: true });
  for (const index of [bytes, floats]) {
    const perVector = index.stats().bytes / index.size;
    console.log(
      `ivf, ${index.dimensions} × ${index.dtype}: ${perVector.toFixed(0)} bytes a vector`,
    );
  }
}
