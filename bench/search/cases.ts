import { QUERIES, type SetName } from '../sets';

/** One contender, and how it is given the queries. */
export interface Entrant {
  contender: string;
  /** Queries per call. */
  batch: number;
  /** How many of the queries it runs. */
  count: number;
}

/** A recall to reach. `default` leaves the settings alone. */
export type Target = number | 'default';

/** Contenders that are timed together, in one process. */
export interface Case {
  name: string;
  set: SetName;
  k: number;
  threads: number;
  recalls: Target[];
  entrants: Entrant[];
  env?: NodeJS.ProcessEnv;
}

export const OLDER_SETS: SetName[] = ['sift', 'glove', 'fashion-mnist', 'minilm'];
/** Floats of 768 dimensions or more. */
export const WIDE_SETS: SetName[] = ['mpnet', 'vit-patches', 'resnet-cells'];
export const SETS: SetName[] = [...OLDER_SETS, ...WIDE_SETS, 'dinov2-patches'];
export const RECALLS = [0.9, 0.95, 0.99];
/** What our default settings promise. */
export const DEFAULT_RECALL = 0.95;

/** Each is a graph with that `storage`. */
export const STORAGES = ['float16', 'compact'];
export const OUR_TYPES = ['flat', 'kdforest', 'ivf', 'graph', 'auto', ...STORAGES];
export const NODE_PEERS = ['hnswlib-node', 'usearch', 'zvec'];
const LOOPING_PEERS = [...NODE_PEERS, 'faiss-hnsw', 'faiss-hnsw-sq', 'faiss-pca-hnsw', 'vsag'];
const BATCHING_PEERS = [
  'symphonyqg',
  'ivf-rabitq',
  'faiss-ivfpq',
  'faiss-pca-ivfpq',
  'faiss-rabitq',
  'scann',
];
export const PEERS = [...LOOPING_PEERS, ...BATCHING_PEERS, 'faiss-flat', 'flann'];

/** The flags of measure.ts, which `npm run bench` passes on. */
export const MEASURE_FLAGS = {
  prepare: { type: 'boolean' },
  peers: { type: 'boolean' },
  only: { type: 'string' },
  recalls: { type: 'string' },
  grid: { type: 'string' },
} as const;

/** `auto` runs only as it comes. A peer with a knob has no default that promises a recall. */
export function targetsOf({ recalls }: Case, { contender }: Entrant): Target[] {
  if (contender === 'auto') return recalls.filter((target) => target === 'default');
  const hasDefault = OUR_TYPES.includes(contender) || contender === 'faiss-flat';
  return recalls.filter((target) => hasDefault || target !== 'default');
}

// A graph library runs a batch as a loop over its queries, so a sample shows its speed.
const SAMPLE = 1000;
const FLANN_SAMPLE = 200;
const EXACT_SAMPLE = 2000;

function enter(contenders: string[], batch: number, count: number): Entrant[] {
  return contenders.map((contender) => ({ contender, batch, count }));
}

const OURS = ['auto', 'graph', 'ivf'];
const SINGLE = enter([...OURS, ...BATCHING_PEERS, ...LOOPING_PEERS], 1, SAMPLE);
const BATCH = [
  ...enter([...OURS, ...BATCHING_PEERS], QUERIES, QUERIES),
  ...enter(LOOPING_PEERS, QUERIES, SAMPLE),
];

function define(set: SetName, name: string, entrants: Entrant[], rest?: Partial<Case>): Case {
  const recalls: Target[] = [...RECALLS, 'default'];
  return { name: `${set}/${name}`, set, k: 10, threads: 1, recalls, entrants, ...rest };
}

function mainCases(set: SetName): Case[] {
  const exact = enter(['flat', 'faiss-flat'], QUERIES, EXACT_SAMPLE);
  const trees = [
    ...enter(['kdforest'], QUERIES, QUERIES),
    ...enter(['kdforest', 'flann'], 1, FLANN_SAMPLE),
  ];
  return [
    define(set, 'single', SINGLE),
    define(set, 'batch', BATCH),
    define(set, 'exact', exact, { recalls: ['default'] }),
    ...(WIDE_SETS.includes(set) ? [] : [define(set, 'kdforest', trees)]),
  ];
}

function vary(name: string, rest: Partial<Case>): Case {
  const both = { entrants: [...SINGLE, ...BATCH], recalls: [0.95] };
  return { ...define('sift', name, []), name: `vary/${name}`, ...both, ...rest };
}

function batchesOf(batch: number): Partial<Case> {
  return { entrants: SINGLE.map((entrant) => ({ ...entrant, batch })) };
}

function smallSet(set: SetName): Partial<Case> {
  const flat = [
    ...enter(['flat', 'faiss-flat'], 1, SAMPLE),
    ...enter(['flat', 'faiss-flat'], QUERIES, QUERIES),
  ];
  return { set, entrants: [...SINGLE, ...BATCH, ...flat] };
}

/** SIFT or `mpnet` at recall 0.95, with one thing changed at a time. */
export const VARIATIONS: Case[] = [
  vary('size-1k', smallSet('sift-1k')),
  vary('size-10k', smallSet('sift-10k')),
  vary('size-100k', { set: 'sift-100k' }),
  vary('size-10m', {
    set: 'sift-10m',
    entrants: [
      ...enter(['ivf', 'graph', ...BATCHING_PEERS], 1, SAMPLE),
      ...enter(['ivf', 'graph', ...BATCHING_PEERS], QUERIES, QUERIES),
    ],
  }),
  vary('batch-16', batchesOf(16)),
  vary('batch-256', batchesOf(256)),
  vary('k-1', { k: 1 }),
  vary('k-100', { k: 100 }),
  vary('threads-2', { threads: 2, entrants: BATCH }),
  vary('avx2', { env: { NBNN_SIMD: 'avx2' } }),
  vary('mpnet-avx2', { set: 'mpnet', env: { NBNN_SIMD: 'avx2' } }),
  vary('mpnet-5k', smallSet('mpnet-5k')),
];

export const STORAGE_CASE = define(
  'mpnet',
  'storage',
  enter(['graph', ...STORAGES, 'ivf-rabitq'], 1, SAMPLE),
  { recalls: [0.95] },
);

export const CASES: Case[] = [...SETS.flatMap(mainCases), STORAGE_CASE, ...VARIATIONS];
