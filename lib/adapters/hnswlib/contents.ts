// What an index of this adapter holds, and its file: that of a VectorIndex, with a few additions.
import type { Loop } from '../../core/turns';
import { checkInteger, checkOneOf } from '../../core/validate';
import type { Container, Contents } from '../../storage';
import { exportIndexSync } from '../../search/internal';
import type { VectorIndexOptions } from '../../search/types';
import { VectorIndex } from '../../search/vector-index';
import { type ForeignIndex, type ForeignPoint, wrongDimensions } from './foreign-file';
import { checkedSquares, PointStore } from './point-store';

export interface IndexContents {
  maxElements: number;
  live: PointStore;
  /** Points that are marked as deleted. They are out of the index, and can be brought back. */
  deleted: Map<number, Float32Array>;
}

const ZEROS = 'hnswlib/zeros';
const DELETED_LABELS = 'hnswlib/deleted-labels';
const DELETED_POINTS = 'hnswlib/deleted-points';

export function emptyContents(options: VectorIndexOptions, maxElements: number): IndexContents {
  return { maxElements, live: new PointStore(new VectorIndex(options)), deleted: new Map() };
}

export function exportContents({ maxElements, live, deleted }: IndexContents): Contents {
  live.flush();
  const { dimensions } = live.index;
  const points = new Float32Array(deleted.size * dimensions);
  [...deleted.values()].forEach((values, row) => points.set(values, row * dimensions));
  const { sections } = exportIndexSync(live.index, '');
  return {
    meta: { maxElements },
    sections: {
      ...sections,
      [ZEROS]: Float64Array.from(live.zeros),
      [DELETED_LABELS]: Float64Array.from(deleted.keys()),
      [DELETED_POINTS]: points,
    },
  };
}

/** Contents that are whole once `fill` has run. Points that it adds are not built into the index yet. */
export interface Opening {
  contents: IndexContents;
  fill: Loop;
}

/** Takes the points of another index. */
export function pour({ maxElements, points }: ForeignIndex, options: VectorIndexOptions): Opening {
  const contents = emptyContents(options, maxElements);
  const { live, deleted } = contents;
  const iterator = points[Symbol.iterator]();
  const fill = (): boolean => {
    const next = iterator.next();
    if (next.done) return false;
    const point = next.value;
    // hnswlib can leave a label on two points. The one that is not deleted counts.
    if (!point.deleted) {
      live.set(point.label, point.values);
      deleted.delete(point.label);
    } else if (!live.has(point.label)) {
      checkedSquares(point.values);
      deleted.set(point.label, point.values.slice());
    }
    return true;
  };
  return { contents, fill };
}

function* pointsOf({ live, deleted }: IndexContents): Generator<ForeignPoint> {
  for (const label of live.labels()) yield { label, values: live.get(label)!, deleted: false };
  for (const [label, values] of deleted) yield { label, values, deleted: true };
}

function readLabels(container: Container, section: string, index: VectorIndex): number[] {
  return Array.from(container.array(section, Float64Array), (label) => {
    if (index.has(checkInteger('label', label, 0)))
      throw container.damaged(`it has ${label} twice`);
    return label;
  });
}

function readContents(container: Container, index: VectorIndex): IndexContents {
  const zeros = container.array(ZEROS, Float64Array);
  checkOneOf('dtype', index.dtype, ['float32']);
  const { dimensions } = index;
  const labels = readLabels(container, DELETED_LABELS, index);
  const points = container.array(DELETED_POINTS, Float32Array, labels.length * dimensions);
  checkedSquares(points);
  const { maxElements } = container.meta as { maxElements: unknown };
  return {
    maxElements: checkInteger(
      'maxElements',
      maxElements,
      index.size + zeros.length + labels.length,
    ),
    live: new PointStore(index, new Set(readLabels(container, ZEROS, index))),
    deleted: new Map(
      labels.map((label, row) => [label, points.slice(row * dimensions, (row + 1) * dimensions)]),
    ),
  };
}

/** Opens a file of `exportContents`, whose `index` has been imported. */
export function importContents(
  container: Container,
  index: VectorIndex,
  options: VectorIndexOptions,
): Opening {
  const contents = container.interpret(() => readContents(container, index));
  if (index.dimensions !== options.dimensions)
    throw wrongDimensions(index.dimensions, options.dimensions);
  const fits =
    index.metric === options.metric && (options.type !== 'flat' || index.stats().type === 'flat');
  // hnswlib's files do not know their space, so a program may open one under another.
  return fits
    ? { contents, fill: () => false }
    : pour({ ...contents, points: pointsOf(contents) }, options);
}
