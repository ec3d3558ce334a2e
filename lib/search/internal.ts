// What the rest of the package uses beside the public API.
import type { JobOptions } from '../native';
import type { Container, Contents } from '../storage';
import { Draft } from './draft';
import type { MetadataOf } from './format1';
import { exportEngine, exportEngineSync, importEngine, importEngineSync } from './index-file';
import type { Id } from './types';
import { VectorIndex } from './vector-index';

export { lloyd, type PrincipalAxes, principalAxes } from './clustering';
export { ARRAY_TYPES, INDEX_TYPES, MAX_DIMENSIONS, METRICS, STRUCTURE_TYPES } from './config';
export { countRows } from './vectors';

/** Checked vectors that `index.add` takes with no second copy. */
export class RowStage extends Draft {
  constructor(
    index: VectorIndex<Id> | VectorIndex<number> | VectorIndex<string>,
    capacity: number,
  ) {
    super(index.engine, capacity, true);
  }
}

/** The index as part of a larger file. The contents can be written once. */
export function exportIndex<I extends Id>(
  index: VectorIndex<I>,
  prefix: string,
): Promise<Contents> {
  return exportEngine(index.engine, prefix);
}

export function exportIndexSync<I extends Id>(index: VectorIndex<I>, prefix: string): Contents {
  return exportEngineSync(index.engine, prefix);
}

/** `meta` is that of the exported contents. The container may be disposed afterwards. */
export async function importIndex<I extends Id = number>(
  container: Container,
  prefix: string,
  meta: unknown,
  options: JobOptions = {},
  metadataOf?: MetadataOf,
): Promise<VectorIndex<I>> {
  return new VectorIndex(await importEngine(container, prefix, meta, options, metadataOf));
}

export function importIndexSync<I extends Id = number>(
  container: Container,
  prefix: string,
  meta: unknown,
  options: JobOptions = {},
): VectorIndex<I> {
  return new VectorIndex(importEngineSync(container, prefix, meta, options));
}
