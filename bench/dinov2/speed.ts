import { availableParallelism } from 'node:os';
import { rounded } from '../../lib/bench/columns';
import { train } from '../../lib/classify';
import { collect } from '../../lib/core/collect';
import { quantile } from '../../lib/classify/statistics';
import { mapOrdered } from '../../lib/core/map-ordered';
import { timed } from '../../lib/core/timed';
import { drawSplits } from '../../lib/evaluate';
import { loadImageFolder } from '../../lib/images';
import { openDinov2 } from '../../lib/images/dinov2';
import { floatLinear } from '../../lib/images/dinov2/layers';
import { dataFolder } from '../cache';
import { decode } from './probe';

const REPEATS = 5;

/** From files to predictions, against the same files to the tokens of the network in floats. */
export async function speed(): Promise<string[][]> {
  const rows = [['Threads', 'predict, images a second', 'The float network', 'Ratio']];
  const examples = await loadImageFolder(dataFolder('flowers'));
  const [split] = drawSplits(examples, { trainPerClass: 2, testPerClass: 6 });
  const files = split.test.map(({ image }) => image);
  const float = await openDinov2({}, floatLinear);
  for (const threads of new Set([1, availableParallelism()])) {
    using model = await train(split.train, { features: 'dinov2', threads });
    const sides = [
      () => model.predict(files),
      () =>
        collect(
          mapOrdered(split.test, async (example) => float(await decode(example)), {
            concurrency: threads === 1 ? 1 : 2 * threads,
          }),
        ),
    ];
    const rates: number[][] = [[], []];
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      for (const [at, work] of sides.entries()) {
        rates[at].push(files.length / (await timed<unknown>(work)).seconds);
      }
    }
    const [ours, theirs] = rates.map((each) => quantile(each, 0.5));
    rows.push([threads, ours, theirs, ours / theirs].map(rounded));
  }
  return rows;
}
