import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeVecs } from '../../lib/bench/files/vecs';
import { joined } from '../../lib/classify/network/vectors';
import { DEFAULT_MAX_SIZE } from '../../lib/classify/picture';
import { mean } from '../../lib/classify/statistics';
import type { Split } from '../../lib/evaluate/splits';
import type { FileExample, Pixels } from '../../lib/images';
import { decodeImage } from '../../lib/images/decode';
import { openDinov2 } from '../../lib/images/dinov2';
import { floatLinear } from '../../lib/images/dinov2/layers';
import { TOKEN_DIMENSIONS } from '../../lib/images/dinov2/tokens';
import { CACHE, cachedFile } from '../cache';
import { runProgram } from '../peers/external';
import { pythonWith } from '../python';

export const decode = ({ image }: FileExample): Promise<Pixels> =>
  decodeImage(image, { colour: 'rgb', maxSize: DEFAULT_MAX_SIZE });

/**
 * The accuracy on each draw of logistic regression on the class token of the network in floats. It
 * gets the regularisation that does best on the test images.
 */
export async function linearProbe(
  name: string,
  examples: FileExample[],
  splits: Split<FileExample>[],
): Promise<number[]> {
  const file = await cachedFile(join(CACHE, 'probe', `${name}.fvecs`), async (path) => {
    const network = await openDinov2({}, floatLinear);
    const tokens: Float32Array[] = [];
    for (const example of examples) tokens.push((await network(await decode(example))).whole);
    await writeVecs(path, { values: joined(Float32Array, tokens), dimensions: TOKEN_DIMENSIONS });
  });
  const rowsOf = (some: FileExample[]): number[] => some.map((each) => examples.indexOf(each));
  const draws = splits.map(({ train, test }) => ({ train: rowsOf(train), test: rowsOf(test) }));
  const task = join(CACHE, 'probe', 'draws.json');
  await writeFile(task, JSON.stringify({ labels: examples.map(({ label }) => label), draws }));
  const python = await pythonWith(join(__dirname, 'requirements.txt'));
  const env = { ...process.env, OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1' };
  const { stdout } = await runProgram(python, [join(__dirname, 'probe.py'), file, task], { env });
  return (JSON.parse(stdout) as number[][]).sort((a, b) => mean(b) - mean(a))[0];
}
