import type { StructureSettings, StructureType, VectorIndexOptions } from './types';

interface Structure {
  /** The settings for `size` vectors, given the options, which may fix some. */
  settings(size: number, options: VectorIndexOptions): StructureSettings;
  /** What `tune` tries. */
  candidates(size: number): StructureSettings[];
  /** Examining this share of the vectors costs as much as scanning them all. */
  breakEvenShare: number;
  /** Examining so many vectors adds little to the fixed cost of a search. */
  cheapChecks: number;
}

function listsFor(size: number, perRoot: number): number {
  return Math.max(1, Math.round(Math.min(perRoot * Math.sqrt(size), size / 32)));
}

/** Beside floats the copies take little room. Among bytes they pay only where the lists are long. */
function defaultSpill(size: number, { dtype, metric, dimensions }: VectorIndexOptions): number {
  if (metric === 'ip' || dimensions <= 32) return 0;
  if (dtype === 'float32') return 50;
  return size > 200_000 ? 20 : 0;
}

/** A new type is one line here, beside its line in native/index/types.cc. */
export const STRUCTURES: Record<StructureType, Structure> = {
  flat: { settings: () => ({}), candidates: () => [{}], breakEvenShare: 0, cheapChecks: 0 },
  kdforest: {
    settings: (size, { trees = 4, leafSize = size > 200_000 ? 256 : 128 }) => ({ trees, leafSize }),
    candidates: () => [{ trees: 2 }, { trees: 4 }, { trees: 8 }],
    breakEvenShare: 0.8,
    cheapChecks: 2200,
  },
  ivf: {
    settings: (size, options) => ({
      lists: Math.max(1, Math.min(options.lists ?? listsFor(size, 2), size)),
      spill: options.spill ?? defaultSpill(size, options),
    }),
    candidates: (size) => [1, 2, 4].map((perRoot) => ({ lists: listsFor(size, perRoot) })),
    breakEvenShare: 0.8,
    cheapChecks: 2200,
  },
  graph: {
    settings: (_size, { degree = 32 }) => ({ degree }),
    candidates: () => [{ degree: 16 }, { degree: 32 }, { degree: 48 }],
    breakEvenShare: 0.2,
    cheapChecks: 600,
  },
};
