// The whole job beside VLFeat and FLANN at the paper's settings. The peer would take hours, so its
// time is worked out from samples, and each simplification favours it: its decoding and voting are
// free, and its forest holds a small part of the training images, so it is shallower.
import { quantile } from '../../lib/bench/clock';
import type { Rows } from '../../lib/bench/rows';
import { train } from '../../lib/classify';
import { timed } from '../../lib/core/timed';
import { evaluate } from '../../lib/evaluate';
import { duration, percent } from '../../lib/evaluate/wording';
import type { Example, Pixels } from '../../lib/images';
import { decodeImage } from '../../lib/images/decode';
import { describe } from '../../lib/images/describe';
import { timeVlfeat } from '../dense-sift/vlfeat';
import { caltech } from '../scaling/common';
import { FLANN, FLANN_CHECKS, flannIndex, printTable, type Row, spread, times } from './common';

const PAPER = { step: 3, binSizes: [4, 6, 9], position: 1.6, k: 10 };
const INDEXED_IMAGES = 50;
const QUERY_IMAGES = 20;
const TIMED_QUERIES = 8000;
const DIMENSIONS = 130;

function greyOf(examples: Example[]): Promise<Pixels[]> {
  return Promise.all(
    examples.map(({ image }) => decodeImage(image, { colour: 'grey', maxSize: 300 })),
  );
}

/** The paper's points: 127 times the unit descriptor and the weighted position. */
async function paperPoints(images: Pixels[]): Promise<Rows> {
  const found = await Promise.all(images.map((grey) => describe(grey, PAPER)));
  const parts = found.map(({ count, descriptors, positions }) =>
    new Uint8Array(count * DIMENSIONS).map((_, at) => {
      const [row, column] = [Math.floor(at / DIMENSIONS), at % DIMENSIONS];
      const value =
        column < 128
          ? descriptors[128 * row + column] / 512
          : PAPER.position * positions[2 * row + column - 128];
      return Math.round(127 * value);
    }),
  );
  return { values: Buffer.concat(parts), dimensions: DIMENSIONS };
}

export const filesToLabels: Row = async () => {
  const split = await caltech();
  const { job, buildSeconds } = await flannIndex(
    'paper',
    await paperPoints(await greyOf(spread(split.train, INDEXED_IMAGES))),
  );
  const sample = spread(split.test, QUERY_IMAGES);
  const greys = await greyOf(sample);
  const queries = await paperPoints(greys);

  return async () => {
    const peer = await FLANN.open(job, queries);
    const asked = await peer.run({
      count: TIMED_QUERIES,
      k: PAPER.k + 1,
      batch: TIMED_QUERIES,
      effort: FLANN_CHECKS,
    });
    peer.close();
    const sift = (await timeVlfeat(greys, PAPER, 2)) / QUERY_IMAGES;
    const queriesPerImage = queries.values.length / DIMENSIONS / QUERY_IMAGES;
    const peerImage = sift + (queriesPerImage * asked.seconds) / TIMED_QUERIES;
    const peerWhole =
      split.train.length * (sift + buildSeconds / INDEXED_IMAGES) + split.test.length * peerImage;

    const training = await timed(() =>
      train(split.train, { position: 1.2, normalize: 'root', k: 40, threads: 1 }),
    );
    using model = training.result;
    const testing = await timed(() => evaluate(model, split.test));
    // Decoding overlaps with the rest, so processor time can exceed the time on the clock.
    const whole = Math.max(
      training.seconds + testing.seconds,
      training.cpuSeconds + testing.cpuSeconds,
    );
    const latencies: number[] = [];
    for (const { image } of sample)
      latencies.push((await timed(() => model.predict([image]))).seconds);
    const one = quantile(latencies, 0.5);

    const milliseconds = (seconds: number): string => `${(1000 * seconds).toFixed(0)} ms`;
    printTable(
      `Caltech-101/15, one thread. Ours scores ${percent(testing.result.accuracy)}, the paper 65.6%`,
      [
        ['Work', 'VLFeat + FLANN, at least', 'nbnn', 'Ratio'],
        ['From files to labels', duration(peerWhole), duration(whole), times(peerWhole / whole)],
        [
          'One image, model loaded',
          milliseconds(peerImage),
          milliseconds(one),
          times(peerImage / one),
        ],
      ],
    );
  };
};
