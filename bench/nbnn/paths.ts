// Times every other path of classification, small and large, so that one out of line shows.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import sharp from 'sharp';
import { rounded } from '../../lib/bench/columns';
import { loadModel, train } from '../../lib/classify';
import { METHODS } from '../../lib/classify/methods';
import { timed } from '../../lib/core/timed';
import type { FileExample } from '../../lib/images';
import { dataFolder } from '../cache';
import { runProgram } from '../peers/external';
import { caltech, caltechModel, NBNN } from '../scaling/common';
import { printTable, type Row, spread } from './common';

const SIZES = [150, 1500];
const [BATCH, CALLS] = [100, 10];
const PHOTO = { width: 4000, height: 3000 };

async function milliseconds(count: number, work: () => unknown): Promise<string> {
  return rounded((1e3 * (await timed(work)).seconds) / count);
}

function oneByOne<T>(items: T[], call: (item: T) => Promise<unknown>): Promise<string> {
  return milliseconds(items.length, async () => {
    for (const item of items) await call(item);
  });
}

async function timeMethod(
  method: string,
  examples: FileExample[],
  others: FileExample[],
  file: string,
): Promise<string[]> {
  const trained = await timed(() => train(examples, { method }));
  using model = trained.result;
  const images = spread(others, BATCH).map(({ image }) => image);
  const few = spread(others, CALLS);
  return [
    rounded((1e3 * trained.seconds) / examples.length),
    await milliseconds(BATCH, () => model.predict(images)),
    await oneByOne(few, ({ image }) => model.predict([image])),
    await milliseconds(1, () => model.save(file)),
    await milliseconds(1, async () => (await loadModel(file)).dispose()),
    method.endsWith('nbnn') ? await oneByOne(few, (example) => model.add([example])) : '–',
  ];
}

async function timeMethods(folder: string): Promise<void> {
  const { train: examples, test } = await caltech();
  const rows = [['Method', 'Images', 'Train', 'Predict', 'Predict one', 'Save', 'Load', 'Add one']];
  // Classifying an encoding costs little, so its two classifiers would repeat each other.
  for (const { name } of METHODS.filter(({ name }) => !name.endsWith('-knn'))) {
    for (const size of SIZES) {
      const times = await timeMethod(name, examples.slice(0, size), test, join(folder, 'model'));
      rows.push([name, rounded(size), ...times]);
    }
  }
  printTable('Milliseconds an image, or for saving and loading a model', rows);
}

async function timePhotos(folder: string): Promise<void> {
  using model = await loadModel(await caltechModel());
  const [{ image }] = (await caltech()).test;
  // An enlarged picture is smooth, and would decode faster than a camera's.
  const noise = { type: 'gaussian', mean: 128, sigma: 8 } as const;
  const grain = sharp({ create: { ...PHOTO, channels: 3, background: 'grey', noise } });
  const photo = sharp(image)
    .resize(PHOTO)
    .toColourspace('srgb')
    .composite([{ input: await grain.png({ compressionLevel: 0 }).toBuffer(), blend: 'overlay' }]);
  const rows = [['Format', 'MB', 'Decode at full size', 'Classify']];
  for (const format of ['jpg', 'png', 'webp']) {
    const file = join(folder, `photo.${format}`);
    const { size } = await photo.clone().removeAlpha().toFile(file);
    const copies = Array<string>(3).fill(file);
    rows.push([
      format,
      rounded(size / 1e6),
      await oneByOne(copies, (path) => sharp(path).raw().toBuffer()),
      await oneByOne(copies, (path) => model.predict([path])),
    ]);
  }
  printTable('Milliseconds for a photo of 12 megapixels', rows);
}

async function timeReport(folder: string): Promise<void> {
  const images = dataFolder('caltech101/Faces');
  const predict = [NBNN, 'predict', await caltechModel(), images];
  const scenes = [NBNN, 'evaluate', dataFolder('scene15/train'), '--train-per-class', '15'];
  const rows = [['Command', 'Without a report', 'With one']];
  for (const args of [predict, scenes]) {
    const run = async (...more: string[]): Promise<string> =>
      rounded((await timed(() => runProgram(process.execPath, [...args, ...more]))).seconds);
    rows.push([args[1], await run(), await run('--report', join(folder, 'report.html'))]);
  }
  printTable('Seconds for a command', rows);
}

export const paths: Row = async () => {
  await caltechModel();
  return async () => {
    const folder = await mkdtemp(join(tmpdir(), 'nbnn-bench-'));
    try {
      for (const time of [timePhotos, timeReport, timeMethods]) await time(folder);
    } finally {
      await rm(folder, { recursive: true });
    }
  };
};
