// How the NBNN methods fill and search a VectorIndex.
import { type BatchResult, VectorIndex } from '../../search';
import { RowStage } from '../../search/internal';
import type { Run } from '../run';
import { sum } from '../statistics';
import type { StoredModel } from '../types';
import type { NbnnSettings } from './defaults';
import type { Embedding, Points } from './embedding';

/** The default `checks` of each type, for an index of `size` points. */
const DEFAULT_CHECKS: Record<NbnnSettings['index'], (size: number) => number> = {
  ivf: (size) => 4 * Math.sqrt(size),
  kdforest: (size) => 6 * Math.sqrt(size),
  auto: (size) => 4 * Math.sqrt(size),
  graph: () => 1500,
  flat: () => Infinity,
};
const LEAST_CHECKS = 512;

/** An empty index for the points of an embedding. */
export function createIndex(
  { dimensions, dtype }: Embedding,
  { index, trees, seed }: NbnnSettings,
  { threads }: Run,
): VectorIndex {
  // Every search names its own `checks`. Naming some here spares the index measuring its recall.
  return new VectorIndex({
    dimensions,
    dtype,
    type: index,
    optimizeFor: 'throughput',
    trees,
    // A model is all index, so each copy would add its share to the file.
    spill: 0,
    checks: LEAST_CHECKS,
    seed,
    threads,
  });
}

/** An index of a model file, which must suit the embedding. */
export function loadIndex(
  stored: StoredModel,
  name: string,
  { dimensions, dtype }: Embedding,
): VectorIndex {
  const index = stored.index(name, dimensions);
  if (index.dtype !== dtype || index.metric !== 'l2')
    throw stored.damaged(`the index "${name}" is of another kind`);
  return index;
}

/** Gathers the points of many images for one `add`, which costs less than many, and is all or nothing. */
export class Staging {
  count = 0;
  #stage: RowStage | undefined;
  readonly #held: Points[] = [];

  /** With a `capacity`, points go straight to native memory. */
  constructor(
    readonly index: VectorIndex,
    capacity: number | undefined,
  ) {
    if (capacity !== undefined) this.#stage = new RowStage(index, capacity);
  }

  push(points: Points): void {
    this.count += points.count;
    if (this.#stage) this.#stage.append(points.descriptors);
    else this.#held.push(points);
  }

  async commit(signal?: AbortSignal): Promise<void> {
    this.#stage ??= new RowStage(this.index, this.count);
    for (const { descriptors } of this.#held.splice(0)) this.#stage.append(descriptors);
    await this.index.add(this.#stage, undefined, { signal });
  }

  dispose(): void {
    this.#stage?.dispose();
  }
}

/** The points of several images as one batch of queries. */
export function joinPoints(images: readonly Points[]): Points['descriptors'] {
  const length = sum(images.map(({ descriptors }) => descriptors.length));
  const joined =
    images[0].descriptors instanceof Int8Array ? new Int8Array(length) : new Float32Array(length);
  let offset = 0;
  for (const { descriptors } of images) {
    joined.set(descriptors, offset);
    offset += descriptors.length;
  }
  return joined;
}

/** The `k` nearest points of each query. */
export function searchPoints(
  index: VectorIndex,
  queries: Points['descriptors'],
  k: number,
  settings: Pick<NbnnSettings, 'index' | 'checks'>,
  { signal }: Run,
): Promise<BatchResult<number>> {
  const checks =
    settings.checks ??
    Math.max(LEAST_CHECKS, 32 * k, Math.ceil(DEFAULT_CHECKS[settings.index](index.size)));
  return index.searchBatch(queries, k, { checks, signal });
}
