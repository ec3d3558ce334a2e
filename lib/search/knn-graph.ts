import { NbnnError } from '../core/errors';
import { native } from '../native';
import { MAX_BATCH_RESULTS } from './config';
import type { Engine } from './engine';
import { checkSearch } from './request';
import { ResultReader } from './search-batch';
import type { BatchResult, KnnGraphOptions } from './types';

const OPTION_NAMES = ['checks', 'reach', 'radius', 'work', 'signal'];

export async function knnGraph(
  engine: Engine,
  k: number,
  options: KnnGraphOptions,
): Promise<BatchResult> {
  const search = checkSearch(k, options, OPTION_NAMES);
  const { request, signal } = search;
  return engine.read(async (snapshot) => {
    const size = native().indexSize(snapshot);
    if (request[1] === Infinity && size * Math.min(k, size - 1) > MAX_BATCH_RESULTS) {
      throw new NbnnError(
        'LIMIT_EXCEEDED',
        `${size} vectors with k = ${k} give more than ${MAX_BATCH_RESULTS} links: lower k, or give a radius`,
      );
    }
    const found = await engine.job((job) => native().knnGraph(snapshot, ...request, job), signal);
    try {
      return await new ResultReader(found, search).next(size);
    } finally {
      native().release(found);
    }
  }, signal);
}
