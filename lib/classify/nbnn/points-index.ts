// How the NBNN methods fill and search a VectorIndex.
import { type BatchResult, type SearchOptions, VectorIndex } from '../../search';
import { RowStage } from '../../search/internal';
import type { Run } from '../run';
import type { StoredModel } from '../types';
import type { NbnnSettings } from './defaults';
import type { Embedding, Points } from './embedding';
import type { Owners } from './owners';

/** The default `checks` of each type, for an index of `size` points. */
const DEFAULT_CHECKS: Record<NbnnSettings['index'], (size: number) => number> = {
  ivf: (size) => 4 * Math.sqrt(size),
  kdforest: (size) => 6 * Math.sqrt(size),
  auto: (size) => 4 * Math.sqrt(size),
  graph: () => 1500,
  flat: () => Infinity,
};
const LEAST_CHECKS = 512;

/** The search options that hide some rows. */
export type RowFilter = Pick<SearchOptions<number>, 'where'>;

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
    // The index is nearly all of a model's file, so spilled copies would enlarge it as much.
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

/** Whether an index holds anything but one structure of just its vectors. */
export function needsCompacting(index: VectorIndex): boolean {
  const { removed, segments } = index.stats();
  return removed > 0 || segments > 1;
}

/** Hides the rows of some images. */
export function rowsOutside(owners: Owners, images: readonly number[]): RowFilter {
  if (images.length === 0) return {};
  return { where: { span: { $nin: images.map((image) => owners.images[image]) } } };
}

/** Stored points. Their places are inside them, so `positions` are left at 0. */
export function readPoints(index: VectorIndex, rows: readonly number[]): Points {
  const { dimensions } = index;
  const descriptors = new (index.dtype === 'int8' ? Int8Array : Float32Array)(
    rows.length * dimensions,
  );
  rows.forEach((row, i) => descriptors.set(index.get(row) ?? [], i * dimensions));
  return {
    count: rows.length,
    dimensions,
    descriptors,
    positions: new Float32Array(2 * rows.length),
  };
}

/** The `k` spans with the least summed distance from each point to their nearest. */
export async function nearestSpans(
  index: VectorIndex,
  { descriptors }: Points,
  k: number,
  settings: NbnnSettings,
  { signal }: Run,
): Promise<{ span: number; distance: number }[]> {
  const options = { by: 'span', checks: checksFor(index, k, settings), signal };
  const { groups, distances } = await index.searchGroups(descriptors, k, options);
  return groups.map((span, i) => ({ span: span as number, distance: distances[i] }));
}

/** Gathers the points of many images for one `add`, which costs less than many, and is all or nothing. */
export class Staging {
  count = 0;
  #stage: RowStage | undefined;
  readonly #held: Points[] = [];
  readonly #runs: number[] = [];

  /** Each `push` is one span, numbered from `firstSpan`. With a `capacity`, points go straight to native memory. */
  constructor(
    readonly index: VectorIndex,
    readonly firstSpan: number,
    capacity: number | undefined,
  ) {
    if (capacity !== undefined) this.#stage = new RowStage(index, capacity);
  }

  push(points: Points): void {
    this.count += points.count;
    this.#runs.push(points.count);
    if (this.#stage) this.#stage.append(points.descriptors);
    else this.#held.push(points);
  }

  async commit(signal?: AbortSignal): Promise<void> {
    this.#stage ??= new RowStage(this.index, this.count);
    for (const { descriptors } of this.#held.splice(0)) this.#stage.append(descriptors);
    const metadata = this.#runs.map((_, i) => ({ span: this.firstSpan + i }));
    await this.index.add(this.#stage, undefined, { metadata, runs: this.#runs, signal });
  }

  dispose(): void {
    this.#stage?.dispose();
  }
}

/** The `k` nearest points of each query. */
export function searchPoints(
  index: VectorIndex,
  queries: Points['descriptors'],
  k: number,
  settings: Pick<NbnnSettings, 'index' | 'checks'>,
  { signal }: Run,
  hidden: RowFilter = {},
): Promise<BatchResult<number>> {
  return index.searchBatch(queries, k, {
    ...hidden,
    checks: checksFor(index, k, settings),
    signal,
  });
}

function checksFor(
  { size }: VectorIndex,
  k: number,
  { index, checks }: Pick<NbnnSettings, 'index' | 'checks'>,
): number {
  return checks ?? Math.max(LEAST_CHECKS, 32 * k, Math.ceil(DEFAULT_CHECKS[index](size)));
}
