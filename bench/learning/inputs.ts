// The benchmark's inputs, made once from the training images of 15-Scene.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fisher } from '../../lib/classify/baselines/encodings/fisher';
import { bow } from '../../lib/classify/baselines/encodings/histograms';
import type { Encoding, FullSettings } from '../../lib/classify/baselines/types';
import { siftDecoding } from '../../lib/classify/picture';
import { Run } from '../../lib/classify/run';
import { sampleDescriptors } from '../../lib/classify/sample-descriptors';
import { readExamples, TrainingSet } from '../../lib/classify/training-set';
import { loadImageFolder } from '../../lib/images/folder';
import { project } from '../../lib/images/project';
import { principalAxes } from '../../lib/search/internal';
import { CACHE, cachedFile, dataFolder } from '../cache';

/** Rows of floats, and the file that holds them for VLFeat. */
export interface Rows {
  file: string;
  values: Float32Array;
  dimensions: number;
}

const SIFT = { step: 8, binSizes: [4, 8], normalize: 'root' as const, mirror: false };
const DESCRIPTORS = 40_000;
const run = new Run({});
let scenes: Promise<TrainingSet> | undefined;

async function readScenes(): Promise<TrainingSet> {
  const examples = await loadImageFolder(dataFolder('scene15', 'train'));
  const { entries } = await readExamples(examples, siftDecoding(undefined, SIFT.binSizes), run);
  return new TrainingSet(entries, run);
}

export async function readFloats(file: string): Promise<Float32Array> {
  return new Float32Array(new Uint8Array(await readFile(file)).buffer);
}

async function cached(
  name: string,
  dimensions: number,
  make: (set: TrainingSet) => Promise<Float32Array[]>,
): Promise<Rows> {
  const file = await cachedFile(join(CACHE, 'learning', `${name}.floats`), async (path) => {
    const parts = await make(await (scenes ??= readScenes()));
    await writeFile(
      path,
      parts.map((part) => new Uint8Array(part.buffer)),
    );
  });
  return { file, values: await readFloats(file), dimensions };
}

const sample = (set: TrainingSet) =>
  sampleDescriptors(set, SIFT, { seed: 0, size: DESCRIPTORS }, run);

/** SIFT descriptors, whose values are whole bytes. */
export function descriptors(): Promise<Rows> {
  return cached('sift', 128, async (set) => [Float32Array.from((await sample(set)).descriptors)]);
}

/** The same on their first 80 principal axes, at unit length. */
export function projected(): Promise<Rows> {
  return cached('projected', 80, async (set) => {
    const sift = await sample(set);
    const { mean, axes } = await principalAxes(sift.descriptors, 128, 80);
    return [
      (await project(sift, { mean, matrix: axes, length: 1, output: 'float32' })).descriptors,
    ];
  });
}

export function classes(): Promise<Rows> {
  return cached('classes', 1, async (set) => [Float32Array.from(set.classes)]);
}

function encoded(encoding: Encoding, words: number): Promise<Rows> {
  const settings = { ...encoding.defaults, ...SIFT, seed: 0, words, pyramid: 0 } as FullSettings;
  return cached(encoding.name, encoding.maxDimensions(settings), async (set) => {
    const encoder = await encoding.fit(set, settings, run);
    const vectors: Float32Array[] = [];
    for await (const { value } of set.map('', (picture) =>
      encoder.encode(picture, SIFT.step, run),
    )) {
      vectors.push(value);
    }
    return vectors;
  });
}

export const histograms = (): Promise<Rows> => encoded(bow, 200);
export const fisherVectors = (): Promise<Rows> => encoded(fisher, 64);
