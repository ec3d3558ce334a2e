// What the rest of the package uses beside the public API.
import { runAtOnce } from '../core/steps';
import { checkThreads } from '../core/validate';
import type { Container, Contents } from '../storage';
import { exportState, importState } from './index-file';
import { RowStage as Stage } from './rows';
import type { Id } from './types';
import { VectorIndex } from './vector-index';

export { type Clusters, kmeans, type PrincipalAxes, principalAxes } from './clustering';
export { ARRAY_TYPES, INDEX_TYPES, MAX_DIMENSIONS, METRICS, STRUCTURE_TYPES } from './config';

/** Checked vectors that `index.add` takes with no second copy. It disposes the stage. */
export class RowStage extends Stage {
  constructor(
    index: VectorIndex<Id> | VectorIndex<number> | VectorIndex<string>,
    capacity: number,
  ) {
    super(index.engine, capacity);
  }
}

/** The index as part of a larger file. Call `releaseContents` once it is written. */
export function exportIndex<I extends Id>(
  index: VectorIndex<I>,
  prefix: string,
): Promise<Contents> {
  return index.engine.read((state) => exportState(state, prefix));
}

export function exportIndexSync<I extends Id>(index: VectorIndex<I>, prefix: string): Contents {
  return runAtOnce(exportState(index.engine.state, prefix));
}

/** `meta` is that of the exported contents. The container may be disposed afterwards. */
export function importIndex<I extends Id = number>(
  container: Container,
  prefix: string,
  meta: unknown,
  { threads }: { threads?: number } = {},
): VectorIndex<I> {
  return VectorIndex.fromState(importState(container, prefix, meta, checkThreads(threads)));
}
