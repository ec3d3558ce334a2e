// The whole job beside VLFeat and FLANN at the paper's settings.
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
import { publish } from '../figures';
import { caltech } from '../scaling/common';
import { FLANN, FLANN_CHECKS, flannIndex, type Row, spread, times } from './common';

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

    const training = await timed(() => train(split.train, { threads: 1 }));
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
    const rows = [
      ['Work', 'VLFeat + FLANN, at least', '`local-nbnn`', 'Ratio'],
      [
        'Train, and classify the test images',
        duration(peerWhole),
        duration(whole),
        times(peerWhole / whole),
      ],
      [
        'One image on a loaded model',
        milliseconds(peerImage),
        milliseconds(one),
        times(peerImage / one),
      ],
    ];
    publish({
      page: 'benchmarks-images',
      title: 'From files to labels',
      command: 'npm run bench -- nbnn',
      method: `Caltech-101 with ${split.train.length} training and ${split.test.length} test images, on one thread. nbnn has its defaults, and scores
      ${percent(testing.result.accuracy)}. The peer has the paper's settings (step 3, bins 4, 6 and 9, 130 bytes, k = 10, 4 trees), but ${FLANN_CHECKS} checks
      where the paper advises over 1,024. Its accuracy is the published 65.6%, and is not measured here. Its times are
      lower bounds, scaled up from samples: its forest holds ${INDEXED_IMAGES} images, ${TIMED_QUERIES} queries are timed, and its decoding and
      voting count as free. Most of the ratio comes from needing far fewer queries.`,
      results: [rows],
    });
  };
};
