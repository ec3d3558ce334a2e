// Trains once on the first classes of Caltech-101/15, and prints the cost.
import { train } from '../../lib/classify';
import { timed } from '../../lib/core/timed';
import { caltech } from '../scaling/common';

export interface Cost {
  seconds: number;
  /** How far the peak of resident memory rose. */
  bytes: number;
}

async function main(job: { images: number; threads: number; tuned: boolean }): Promise<void> {
  const { images, threads, tuned } = job;
  const examples = (await caltech()).train.slice(0, images);
  const given = tuned ? {} : { position: 1.2, normalize: 'root' as const, k: 40 };
  // Loads the libraries, which would count against the small run only.
  (await train([examples[0], examples[images - 1]], { threads })).dispose();
  const before = process.memoryUsage.rss();
  const { seconds } = await timed(() => train(examples, { ...given, threads }));
  const cost: Cost = { seconds, bytes: 1024 * process.resourceUsage().maxRSS - before };
  console.log(JSON.stringify(cost));
}

void main(JSON.parse(process.argv[2]));
