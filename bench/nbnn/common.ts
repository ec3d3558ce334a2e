import { join } from 'node:path';
import type { IndexJob } from '../../lib/bench/contender';
import { writeVecs } from '../../lib/bench/files/vecs';
import type { Rows } from '../../lib/bench/rows';
import { CACHE, cachedFile, cachedJson } from '../cache';
import { markdownTable } from '../markdown';
import { flann } from '../peers/flann';

/** The paper's forest. It advises 1,024 checks or more, so fewer flatter FLANN's speed. */
export const FLANN = flann(4);
export const FLANN_CHECKS = 256;

/** Does the slow, untimed part, which is cached, and gives the function that times and prints. */
export type Row = () => Promise<() => Promise<void>>;

export function cachePath(name: string): string {
  return join(CACHE, 'nbnn', name);
}

/** FLANN's index of the rows, and how many processor seconds its build took. */
export async function flannIndex(
  name: string,
  base: Rows,
): Promise<{ job: IndexJob; buildSeconds: number }> {
  const job: IndexJob = {
    baseFile: await cachedFile(cachePath(`${name}.bvecs`), (path) => writeVecs(path, base)),
    indexFile: cachePath(`${name}.flann`),
    size: base.values.length / base.dimensions,
    dimensions: base.dimensions,
    dtype: 'uint8',
    metric: 'l2',
    threads: 1,
  };
  const { cpuSeconds } = await cachedJson(cachePath(`${name}-build.json`), () => FLANN.build(job));
  return { job, buildSeconds: cpuSeconds };
}

/** `count` items, evenly spread. */
export function spread<T>(items: readonly T[], count: number): T[] {
  return Array.from({ length: count }, (_, i) => items[Math.floor((i * items.length) / count)]);
}

export function printTable(title: string, rows: string[][]): void {
  console.log(`${title}\n\n${markdownTable(rows)}`);
}

export const times = (ratio: number): string => `${ratio.toFixed(ratio < 10 ? 2 : 0)}×`;
