// The build settings that each index is tried with. The first of each is the soundest single choice.
import { hnswLinks, type IndexJob } from '../../lib/bench/contender';

type Shape = Pick<IndexJob, 'size' | 'dimensions' | 'metric'>;
export type BuildOptions = NonNullable<IndexJob['options']>;

/** Twice the square root of the size is between ScaNN's advice (once) and faiss's (four times). */
function listCounts({ size }: Shape): number[] {
  return [2, 1, 4].map((times) => Math.floor(Math.min(times * Math.sqrt(size), size / 40)));
}

function linkCounts(shape: Shape): number[] {
  return [hnswLinks(shape), 2 * hnswLinks(shape)];
}

/** A third and a half of the dimensions, rounded up to a multiple of 16. */
function axisCounts({ dimensions }: Shape): number[] {
  return [3, 2].map((part) => 16 * Math.ceil(dimensions / part / 16));
}

const factories = (...all: string[]): BuildOptions[] => all.map((factory) => ({ factory }));
const nodeGraph = (shape: Shape): BuildOptions[] => linkCounts(shape).map((links) => ({ links }));

const GRIDS: Record<string, (shape: Shape) => BuildOptions[]> = {
  auto: () => [{ type: 'auto' }],
  float16: () => [{ storage: 'float16' }],
  compact: () => [{ storage: 'compact' }],
  'hnswlib-node': nodeGraph,
  usearch: nodeGraph,
  zvec: nodeGraph,
  'faiss-flat': () => factories('Flat'),
  'faiss-hnsw': (shape) => factories(...linkCounts(shape).map((links) => `HNSW${links}`)),
  'faiss-hnsw-sq': (shape) => factories(...linkCounts(shape).map((links) => `HNSW${links},SQ8`)),
  'faiss-pca-hnsw': (shape) =>
    factories(...axisCounts(shape).map((axes) => `PCAR${axes},HNSW${hnswLinks(shape)},SQ8,RFlat`)),
  'faiss-ivfpq': (shape) => {
    // Codes of residuals are closer, but under l2 they cost a look-up table for each list.
    const codes = `PQ${shape.dimensions / 2}x4fs${shape.metric === 'l2' ? '' : 'r'}`;
    return factories(...listCounts(shape).map((lists) => `IVF${lists},${codes},RFlat`));
  },
  'faiss-pca-ivfpq': (shape) => {
    const codes = (axes: number): string =>
      `PCAR${axes},IVF${listCounts(shape)[0]},PQ${axes / 2}x4fs`;
    const [few, many] = axisCounts(shape).map(codes);
    return factories(`${few},RFlat`, `${few},Refine(SQ8)`, `${many},RFlat`);
  },
  'faiss-rabitq': (shape) => {
    const [lists, , more] = listCounts(shape).map((count) => `RR,IVF${count},RaBitQfs`);
    return factories(`${lists},RFlat`, `${lists},Refine(SQ8)`, `${more},RFlat`);
  },
  scann: (shape) => {
    const [leaves, fewer] = listCounts(shape);
    const plain = { leaves, block: 2, soar: false };
    // SOAR exists for dot products only.
    const soar = shape.metric !== 'l2';
    return [
      { ...plain, soar },
      plain,
      { leaves: fewer, block: 2, soar },
      { leaves, block: 4, soar },
    ];
  },
  symphonyqg: () => [
    { nbits: 8, max_degree: 32 },
    { nbits: 32, max_degree: 32 },
    { nbits: 8, max_degree: 64 },
  ],
  'ivf-rabitq': (shape) => {
    const [lists, , more] = listCounts(shape);
    const depths = [5, 7, 9].map((nbits) => ({ nbits, num_clusters: lists }));
    return [...depths, { nbits: 7, num_clusters: more }];
  },
  vsag: () => {
    const reordered = { use_reorder: true, precise_quantization_type: 'fp32' };
    return [
      { base_quantization_type: 'sq8', max_degree: 32, ...reordered },
      { base_quantization_type: 'sq8_uniform', max_degree: 48, ...reordered },
      { base_quantization_type: 'sq4_uniform', max_degree: 32, ...reordered },
    ];
  },
};

/** An index without a grid, such as each of ours, is built with its defaults. */
export function gridOf(contender: string, shape: Shape): BuildOptions[] {
  const grid = GRIDS[contender]?.(shape) ?? [{}];
  return [...new Map(grid.map((options) => [labelOf(options), options])).values()];
}

/** Build settings as they stand in tables and in the names of folders. */
export function labelOf(options: BuildOptions): string {
  return Object.entries(options)
    .map(([name, value]) => (name === 'factory' ? value : `${name}=${value}`))
    .join(',');
}
