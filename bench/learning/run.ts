// k-means, mixtures, Fisher vectors and the SVM beside VLFeat: the same inputs and threads, and the
// quality of both results.
//
//   tsx bench/learning/run.ts [--threads N] [--prepare] [kmeans] [gmm] [fisher] [svm]
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { svm } from '../../lib/classify/baselines/classifiers/svm';
import {
  expectation,
  fitMixture,
  type Mixture,
  openMixture,
} from '../../lib/classify/baselines/encodings/mixture';
import { Table } from '../../lib/classify/baselines/table';
import type { FullSettings } from '../../lib/classify/baselines/types';
import { Run } from '../../lib/classify/run';
import { mean, sum } from '../../lib/classify/statistics';
import { counted } from '../../lib/evaluate/wording';
import { native, runJob } from '../../lib/native';
import { VectorIndex } from '../../lib/search';
import { lloyd } from '../../lib/search/internal';
import { CACHE } from '../cache';
import { publish } from '../figures';
import * as inputs from './inputs';
import type { Rows } from './inputs';
import { type Timed, vlfeat } from './vlfeat';

const WORDS = 200;
const KMEANS_ITERATIONS = 15;
const GAUSSIANS = 100;
const EM = { varianceFloor: 2e-5, maxIterations: 15, tolerance: 0 };
const PER_IMAGE = 10_000;
const REPEATS = 2;

const { values: flags, positionals } = parseArgs({
  options: { threads: { type: 'string', default: '1' }, prepare: { type: 'boolean' } },
  allowPositionals: true,
});
const run = new Run({ threads: Number(flags.threads) });
const { threads } = run;

type Side<T> = () => Promise<Timed<T>>;

function timed<T>(work: () => Promise<T>): Side<T> {
  return async () => {
    const start = performance.now();
    return { result: await work(), seconds: (performance.now() - start) / 1000 };
  };
}

/** One line of the table: each side's fastest turn, and the quality of its result. */
async function race<T>(
  title: string,
  measure: string,
  ours: Side<T>,
  theirs: Side<T>[],
  quality: (result: T) => Promise<number>,
): Promise<string[]> {
  const turns: [Timed<T>[], Timed<T>[]] = [[], []];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    turns[0].push(await ours());
    turns[1].push(await theirs[repeat % theirs.length]());
  }
  const [us, them] = turns.map((side) => side.sort((a, b) => a.seconds - b.seconds)[0]);
  const qualities = [await quality(us.result), await quality(them.result)];
  return [
    title,
    ...[us, them].map(({ seconds }) => (1000 * seconds).toFixed(1)),
    `${(them.seconds / us.seconds).toFixed(1)}×`,
    `${measure}: ${qualities.map((value) => value.toPrecision(5)).join(' and ')}`,
  ];
}

function raceKmeans(
  title: string,
  rows: Rows,
  values: Uint8Array | Float32Array,
): Promise<string[]> {
  const { dimensions } = rows;
  const options = { iterations: KMEANS_ITERATIONS, threads };
  return race(
    title,
    'mean squared distance',
    timed(async () => (await lloyd(values, dimensions, WORDS, options)).centroids),
    ['lloyd', 'elkan'].map((task) => () => vlfeat(task, rows, [WORDS, KMEANS_ITERATIONS], threads)),
    async (centres) => {
      using index = new VectorIndex({ dimensions, type: 'flat' });
      await index.add(centres);
      return mean((await index.searchBatch(rows.values, 1)).distances);
    },
  );
}

async function fit({ values, dimensions }: Rows): Promise<Mixture> {
  const { centroids } = await lloyd(values, dimensions, GAUSSIANS, { iterations: 5, threads });
  using points = Table.of(values, dimensions);
  return await fitMixture(points, centroids, EM, run);
}

function raceMixtures(rows: Rows): Promise<string[]> {
  const theirs: Side<Mixture> = async () => {
    const { result, seconds } = await vlfeat(
      'gmm',
      rows,
      [GAUSSIANS, EM.maxIterations, EM.varianceFloor],
      threads,
    );
    const end = GAUSSIANS * (1 + rows.dimensions);
    const [weights, means] = [result.subarray(0, GAUSSIANS), result.subarray(GAUSSIANS, end)];
    return { result: { weights, means, variances: result.subarray(end) }, seconds };
  };
  return race(
    'GMM',
    'mean log-likelihood',
    timed(() => fit(rows)),
    [theirs],
    async (mixture) => {
      using points = Table.of(rows.values, rows.dimensions);
      return (await expectation(mixture, points, run)).logLikelihood / points.count;
    },
  );
}

/** The cosine of each block of one with the same of the other: nbnn rescales the blocks. */
function leastCosine(a: Float32Array, b: Float32Array, blockLength: number): number {
  let least = 1;
  for (let first = 0; first < a.length; first += blockLength) {
    const [x, y] = [a, b].map((vector) => vector.subarray(first, first + blockLength));
    // A Gaussian that the image does not use has no direction.
    if (!y.some(Boolean)) continue;
    least = Math.min(
      least,
      sum(x.map((value, i) => value * y[i])) / Math.hypot(...x) / Math.hypot(...y),
    );
  }
  return least;
}

async function raceFisher(rows: Rows): Promise<string[]> {
  const mixture = await fit(rows);
  const file = join(CACHE, 'learning', 'mixture.floats');
  await writeFile(
    file,
    Float32Array.from([...mixture.weights, ...mixture.means, ...mixture.variances]),
  );
  const [handle, length] = [openMixture(mixture), PER_IMAGE * rows.dimensions];
  const images = Array.from({ length: rows.values.length / length }, (_, i) =>
    rows.values.subarray(i * length, (i + 1) * length),
  );
  const encode = (image: Float32Array): Promise<Float32Array> =>
    runJob(run, (job) => native().fisherVector(handle, image, new Uint32Array(PER_IMAGE), 0, job));
  const ours = timed(async () => {
    const vectors = new Float32Array(images.length * 2 * mixture.means.length);
    let next = 0;
    for await (const vector of run.map(images, encode)) vectors.set(vector, next++ * vector.length);
    return vectors;
  });
  const theirs: Side<Float32Array> = () => vlfeat('fisher', rows, [file, PER_IMAGE], threads);
  const reference = (await theirs()).result;
  return race('Fisher vectors', "least cosine with VLFeat's", ours, [theirs], async (vectors) =>
    leastCosine(vectors, reference, rows.dimensions),
  );
}

async function raceSvm(title: string, rows: Rows, labels: Rows): Promise<string[]> {
  const classes = Uint32Array.from(labels.values);
  const classCount = Math.max(...classes) + 1;
  const settings = { seed: 0, ...svm.defaults(classes.length, 'linear') } as FullSettings;
  using vectors = Table.of(rows.values, rows.dimensions);

  // Each side gives w and then b, for each class.
  const objective = async (machines: Float32Array): Promise<number> => {
    let total = 0;
    for (let c = 0; c < classCount; c++) {
      const machine = machines.subarray(c * (rows.dimensions + 1), (c + 1) * (rows.dimensions + 1));
      using w = Table.of(machine.subarray(0, -1), rows.dimensions);
      const scores = (await vectors.gram(w, 'linear', run)).map(
        (score) => score + machine[rows.dimensions],
      );
      const losses = scores.map((score, i) => Math.max(0, 1 - (classes[i] === c ? score : -score)));
      total += (settings.lambda / 2) * Math.hypot(...machine) ** 2 + mean(losses);
    }
    return total / classCount;
  };
  const ours: Side<Float32Array> = async () => {
    const samples = { vectors, kernel: 'linear' as const, classes, classCount, key: '' };
    const { result, seconds } = await timed(() => svm.train(samples, settings, run))();
    const { 'svm.vectors': w, 'svm.biases': b } = result.save().arrays ?? {};
    const machines = [...b].flatMap((bias, c) => [
      ...w.subarray(c * rows.dimensions, (c + 1) * rows.dimensions),
      bias,
    ]);
    return { result: Float32Array.from(machines), seconds };
  };
  // Both stop at a duality gap of a hundredth of the objective.
  const gap = (await objective((await ours()).result)) / 100;
  const theirs: Side<Float32Array> = () =>
    vlfeat('svm', rows, [labels.file, settings.lambda, gap], threads);
  return await race(title, 'mean objective', ours, [theirs], objective);
}

async function main(): Promise<void> {
  const [sift, projected] = [await inputs.descriptors(), await inputs.projected()];
  const [histograms, fisherVectors] = [await inputs.histograms(), await inputs.fisherVectors()];
  const labels = await inputs.classes();
  if (flags.prepare) return;
  const races: [string, () => Promise<string[]>][] = [
    ['kmeans', () => raceKmeans('k-means, SIFT bytes', sift, Uint8Array.from(sift.values))],
    ['kmeans', () => raceKmeans('k-means, floats', projected, projected.values)],
    ['gmm', () => raceMixtures(projected)],
    ['fisher', () => raceFisher(projected)],
    ['svm', () => raceSvm('SVM, bags of words', histograms, labels)],
    ['svm', () => raceSvm('SVM, Fisher vectors', fisherVectors, labels)],
  ];
  const table = [['Work', 'nbnn, ms', 'VLFeat, ms', 'Ratio', 'Quality of nbnn and VLFeat']];
  for (const [name, start] of races) {
    if (positionals.length === 0 || positionals.includes(name)) table.push(await start());
  }
  publish({
    page: 'benchmarks-images',
    title: 'Learning beside VLFeat',
    command: 'npm run bench -- learning',
    method: `Both sides run on ${counted(threads, 'thread')}, and count by the faster of ${REPEATS} turns. The inputs come from the training
      images of 15-Scene.
      
      - **k-means:** about 40,000 descriptors, ${WORDS} words, ${KMEANS_ITERATIONS} iterations. The bytes have 128 dimensions and the floats 80.
      VLFeat takes both as floats, with Lloyd's algorithm in one turn and Elkan's in the other.
      - **GMM:** the same floats, ${GAUSSIANS} Gaussians, 5 iterations of k-means and then ${EM.maxIterations} of EM.
      - **Fisher vectors:** those floats as images of 10,000 descriptors, on that mixture. nbnn leaves out posteriors below 10⁻⁴, and
      VLFeat those below 10⁻⁶. The cosines are those of each Gaussian's part.
      - **SVM:** 1,500 images in 15 classes, with 200 or 8,192 values each, to the same duality gap.`,
    results: [table],
    partial: positionals.length > 0 || threads > 1,
  });
}

void main();
