import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { checkShard } from '../classify/nbnn/shards';
import type { Shard } from '../classify/types';
import { throwIfAborted } from '../core/errors';
import { checkOptions, checkPath, checkSignal, invalid } from '../core/validate';
import { type Abortable, type Id, type Vector, VectorIndex } from '../search';
import { exportIndex, RowStage } from '../search/internal';
import { openContainer, saveContainer } from '../storage';

/** Which part of which sharded index a file is. */
export interface IndexShard extends Shard {
  /** Names the whole, such as `products-v7`. Shards with different names never answer together. */
  family: string;
}

const ROWS_PER_STEP = 4096;

function checkIndexShard(shard: IndexShard): IndexShard {
  const { family } = checkOptions('shard', shard, ['index', 'count', 'family']);
  if (typeof family !== 'string' || family === '') throw invalid('shard.family', 'a name', family);
  return { ...checkShard(shard), family };
}

/**
 * Saves an index as one shard of a larger one, so that each machine can build its own. Ids must be
 * unique over all shards. `VectorIndex.load` opens the file like any other.
 */
export async function saveShard<I extends Id>(
  index: VectorIndex<I>,
  path: string,
  shard: IndexShard,
  { signal }: Abortable = {},
): Promise<void> {
  if (!(index instanceof VectorIndex)) throw invalid('index', 'a VectorIndex', index);
  checkPath('path', path);
  const checked = checkIndexShard(shard);
  const contents = await exportIndex(index, '');
  await saveContainer(
    path,
    'index',
    { ...contents, meta: { shard: checked } },
    checkSignal(signal),
  );
}

/** The shard that an index file is, if {@link saveShard} wrote it. */
export async function readShard(path: string): Promise<IndexShard | undefined> {
  const container = await openContainer(path, 'index', { mmap: true });
  try {
    const { shard } = container.meta as { shard?: IndexShard };
    return shard && container.interpret(() => checkIndexShard(shard));
  } finally {
    container.dispose();
  }
}

/**
 * Writes an index as one shard for each path, with one shard in memory at a time. Each takes the
 * next run of vectors in insertion order, so merged results break ties as the whole does.
 */
export async function splitIndex<I extends Id>(
  whole: VectorIndex<I>,
  paths: readonly string[],
  { signal }: Abortable = {},
): Promise<void> {
  if (!(whole instanceof VectorIndex)) throw invalid('index', 'a VectorIndex', whole);
  if (!Array.isArray(paths) || paths.length === 0 || new Set(paths).size < paths.length) {
    throw invalid('paths', 'a different path for each shard', paths);
  }
  const family = randomUUID();
  const count = paths.length;
  const allIds = whole.ids();
  const boundary = (shard: number): number => Math.floor((shard * allIds.length) / count);
  for (const [index, path] of paths.entries()) {
    const ids = allIds.slice(boundary(index), boundary(index + 1));
    const part = new VectorIndex<Id>(whole.engine.config);
    const stage = new RowStage(part, ids.length);
    const metadata: (object | undefined)[] = [];
    try {
      for (let first = 0; first < ids.length; first += ROWS_PER_STEP) {
        const some = ids.slice(first, first + ROWS_PER_STEP);
        stage.append(some.map((id) => whole.get(id) as Vector));
        metadata.push(...some.map((id) => whole.getMetadata(id)));
        await nextTurn();
        throwIfAborted(signal);
      }
      await part.add(stage, ids, { metadata, signal });
      await saveShard(part, path, { index, count, family }, { signal });
    } finally {
      stage.dispose();
      part.dispose();
    }
  }
}
