// The search of Local NBNN beside FLANN's, on the same points, at equal accuracy.
import { readFile, writeFile } from 'node:fs/promises';
import { deserialize, serialize } from 'node:v8';
import type { Rows } from '../../lib/bench/rows';
import { collect } from '../../lib/core/collect';
import { decoding } from '../../lib/classify/nbnn/defaults';
import { embedTraining } from '../../lib/classify/nbnn/images';
import { Owners, type Span } from '../../lib/classify/nbnn/owners';
import { joinDescriptors } from '../../lib/classify/describer';
import { tune } from '../../lib/classify/nbnn/tune';
import { localScores } from '../../lib/classify/nbnn/vote';
import { Run } from '../../lib/classify/run';
import { argmax, mean } from '../../lib/classify/statistics';
import { readExamples, TrainingSet } from '../../lib/classify/training-set';
import { timed } from '../../lib/core/timed';
import { percent } from '../../lib/evaluate/wording';
import type { Example } from '../../lib/images';
import { squaredDistance, VectorIndex } from '../../lib/search';
import { cachedFile, cachedJson } from '../cache';
import { publish } from '../figures';
import { caltech } from '../scaling/common';
import { cachePath, FLANN, FLANN_CHECKS, flannIndex, type Row, spread, times } from './common';

// FLANN is slow, so both sides classify a sample of the test images, on coarse grids.
const TEST_IMAGES = 505;
const STEP = 8;
const QUERY_STEP = 20;
const K = 20;
const OUR_CHECKS = [1024, 2048, 4096];
const TIMED_QUERIES = { flann: 6000, ours: 60_000 };
const DIMENSIONS = 64;

interface PointSet {
  values: Uint8Array;
  spans: Span[];
}

interface CaltechPoints {
  base: PointSet;
  queries: PointSet;
  classCount: number;
}

interface Quality {
  accuracy: number;
  /** The mean distance of the neighbours found: a measure without the noise of accuracy. */
  distance: number;
}

/** The model's points of the training images and of the sample, as unsigned bytes for FLANN. */
async function caltechPoints(): Promise<CaltechPoints> {
  const split = await caltech();
  const run = new Run({ rereads: true });
  const read = async (examples: Example[], labels?: readonly string[]): Promise<TrainingSet> =>
    new TrainingSet((await readExamples(examples, decoding({}), run)).entries, run, labels);
  const training = await read(split.train);
  const { settings, embedding } = await tune(
    training,
    { step: STEP, position: [1.2, 1.2], normalize: 'root', k: K },
    run,
  );
  const pointsOf = async (set: TrainingSet, step: number): Promise<PointSet> => {
    const images = await collect(embedTraining(set, embedding, { ...settings, step }, run));
    const values = new Uint8Array(
      joinDescriptors(images.map(({ value }) => value)).descriptors.buffer,
    );
    for (let i = 0; i < values.length; i++) values[i] ^= 128;
    return {
      values,
      spans: images.map(({ index, value }) => ({
        count: value.count,
        classNumber: set.classes[index],
      })),
    };
  };
  const tested = await read(spread(split.test, TEST_IMAGES), training.labels);
  return {
    base: await pointsOf(training, settings.step),
    queries: await pointsOf(tested, QUERY_STEP),
    classCount: training.labels.length,
  };
}

/** Votes with the rows that either side found. */
function judge(
  ids: ArrayLike<number>,
  base: PointSet,
  queries: PointSet,
  classCount: number,
): Quality {
  const owners = new Owners(base.spans);
  const sizes = owners.classSizes(classCount);
  const rowOf = ({ values }: PointSet, row: number): Uint8Array =>
    values.subarray(row * DIMENSIONS, (row + 1) * DIMENSIONS);
  const width = K + 1;
  const distances = Float32Array.from(ids, (id, at) =>
    squaredDistance(rowOf(base, id), rowOf(queries, Math.floor(at / width))),
  );
  const classes = Uint16Array.from(ids, (id) => owners.classOf(id));
  let end = 0;
  const right = queries.spans.map(({ count, classNumber }) => {
    const range = [end, (end += count * width)];
    const neighbours = {
      width,
      distances: distances.subarray(...range),
      classes: classes.subarray(...range),
    };
    return Number(argmax(localScores(neighbours, sizes, 'plain')) === classNumber);
  });
  return { accuracy: mean(right), distance: mean(distances) };
}

export const search: Row = async () => {
  const saved = await cachedFile(cachePath('points.v8'), async (path) =>
    writeFile(path, serialize(await caltechPoints())),
  );
  const {
    base: baseSet,
    queries: querySet,
    classCount,
  } = deserialize(await readFile(saved)) as CaltechPoints;
  const rows = ({ values }: PointSet): Rows => ({ values, dimensions: DIMENSIONS });
  const count = querySet.values.length / DIMENSIONS;
  const quality = (name: string, find: () => Promise<ArrayLike<number>>): Promise<Quality> =>
    cachedJson(cachePath(`${name}.json`), async () =>
      judge(await find(), baseSet, querySet, classCount),
    );

  const peer = await FLANN.open((await flannIndex('points', rows(baseSet))).job, rows(querySet));
  const ask = (count: number) => peer.run({ count, k: K + 1, batch: count, effort: FLANN_CHECKS });
  const target = await quality('flann', async () => (await ask(count)).ids);

  const candidates: { type: string; checks: number; index: VectorIndex; found: Quality }[] = [];
  for (const type of ['ivf', 'kdforest'] as const) {
    const path = await cachedFile(cachePath(`points.${type}`), async (partial) => {
      using built = new VectorIndex({ type, dimensions: DIMENSIONS, dtype: 'uint8', checks: 1 });
      await built.add(baseSet.values);
      await built.save(partial);
    });
    const index = await VectorIndex.load(path, { threads: 1 });
    for (const checks of OUR_CHECKS) {
      const find = async () => (await index.searchBatch(querySet.values, K + 1, { checks })).ids;
      candidates.push({ type, checks, index, found: await quality(`${type}-${checks}`, find) });
    }
  }
  await ask(1);

  return async () => {
    const theirs = (await ask(TIMED_QUERIES.flann)).seconds / TIMED_QUERIES.flann;
    const cells = (
      name: string,
      checks: number,
      { accuracy, distance }: Quality,
      seconds: number,
    ): string[] => [
      name,
      `${checks}`,
      percent(accuracy),
      (distance / target.distance).toFixed(3),
      (1e6 * seconds).toFixed(1),
      times(theirs / seconds),
    ];
    const table = [cells('FLANN, 4 trees', FLANN_CHECKS, target, theirs)];
    const batch = querySet.values.subarray(0, TIMED_QUERIES.ours * DIMENSIONS);
    for (const { type, checks, index, found } of candidates) {
      const { seconds } = await timed(() => index.searchBatch(batch, K + 1, { checks }));
      table.push(cells(type, checks, found, seconds / TIMED_QUERIES.ours));
    }
    const heading = ['Index', 'Checks', 'Accuracy', 'Mean distance', 'µs a query', 'Ratio'];
    const millions = (baseSet.values.length / DIMENSIONS / 1e6).toFixed(1);
    publish({
      page: 'benchmarks-images',
      title: 'The search of Local NBNN beside FLANN',
      command: 'npm run bench -- nbnn',
      method: `Both sides search the same ${millions} million descriptors of Caltech-101, with 15 training images a class, for
      ${TEST_IMAGES} test images (\`queryStep\` ${QUERY_STEP}), with k = ${K} and plain votes, on one thread. At this sample size accuracy
      varies by about a point, so the mean distance of the neighbours found, over FLANN's, stands beside it.`,
      results: [[heading, ...table]],
    });
    peer.close();
    for (const { index } of candidates) index.dispose();
  };
};
