import {
  checkInteger,
  checkNumber,
  checkOneOf,
  checkOptions,
  checkThreads,
  invalid,
} from '../core/validate';
import type { StructureSettings, StructureType, VectorIndexOptions } from './types';

export const MAX_DIMENSIONS = 65_536;
export const MAX_VECTORS = 2 ** 31 - 1;
export const MAX_BATCH_RESULTS = 2 ** 28;

export const STRUCTURE_TYPES = [
  'flat',
  'kdforest',
  'ivf',
  'graph',
] as const satisfies StructureType[];
export const INDEX_TYPES = [...STRUCTURE_TYPES, 'auto'] as const;
export const METRICS = ['l2', 'cosine', 'ip'] as const;
export const ARRAY_TYPES = { float32: Float32Array, uint8: Uint8Array, int8: Int8Array } as const;

const SETTING_RANGES: Record<keyof StructureSettings, [number, number]> = {
  lists: [1, 2 ** 20],
  spill: [0, 100],
  trees: [1, 64],
  leafSize: [1, 2 ** 20],
  degree: [4, 128],
};

export const OPTION_NAMES = [
  ...[
    'dimensions',
    'metric',
    'type',
    'optimizeFor',
    'dtype',
    'storage',
    'recall',
    'checks',
    'seed',
    'threads',
  ],
  ...Object.keys(SETTING_RANGES),
];

/** The options, checked and with their defaults. */
export type Config = Readonly<
  Required<Omit<VectorIndexOptions, keyof StructureSettings | 'checks'>> &
    Pick<VectorIndexOptions, keyof StructureSettings | 'checks'>
>;

export function checkChecks(value: unknown): number {
  return value === Infinity ? MAX_VECTORS : Math.min(MAX_VECTORS, checkInteger('checks', value, 1));
}

export function checkRecall(value: unknown): number {
  if (value === 0) throw invalid('recall', 'a number above 0 and up to 1', value);
  return checkNumber('recall', value, 0, 1);
}

/** The structure settings that `source` has. */
export function checkSettings(source: StructureSettings): StructureSettings {
  const settings: StructureSettings = {};
  for (const name of Object.keys(SETTING_RANGES) as (keyof StructureSettings)[]) {
    if (source[name] !== undefined) {
      settings[name] = checkInteger(name, source[name], ...SETTING_RANGES[name]);
    }
  }
  return settings;
}

export function resolveConfig(options: VectorIndexOptions): Config {
  checkOptions('options', options, OPTION_NAMES);
  const { metric = 'l2', type = 'auto', optimizeFor = 'latency', dtype = 'float32' } = options;
  return {
    dimensions: checkInteger('dimensions', options.dimensions, 1, MAX_DIMENSIONS),
    metric: checkOneOf('metric', metric, METRICS),
    type: checkOneOf('type', type, INDEX_TYPES),
    optimizeFor: checkOneOf('optimizeFor', optimizeFor, ['latency', 'throughput']),
    dtype: checkOneOf('dtype', dtype, ['float32', 'uint8', 'int8']),
    storage: checkOneOf('storage', options.storage ?? 'exact', ['exact', 'float16', 'compact']),
    recall: checkRecall(options.recall ?? 0.95),
    checks: options.checks === undefined ? undefined : checkChecks(options.checks),
    seed: checkInteger('seed', options.seed ?? 0, 0),
    threads: checkThreads(options.threads),
    ...checkSettings(options),
  };
}
