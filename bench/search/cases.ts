import { QUERIES, type SetName } from '../sets';

/** One contender, and how it is given the queries. */
export interface Entrant {
  contender: string;
  /** Queries per call. */
  batch: number;
  /** How many of the queries it runs. */
  count: number;
}

/** Contenders that are timed together, in one process. */
export interface Case {
  name: string;
  set: SetName;
  k: number;
  threads: number;
  /** Each entrant is set to reach each of these. `default` leaves its settings alone. */
  recalls: (number | 'default')[];
  entrants: Entrant[];
  env?: NodeJS.ProcessEnv;
}

export const TUNED_SETS: SetName[] = ['sift', 'glove', 'fashion-mnist', 'minilm'];
export const HELD_OUT_SET: SetName = 'dinov2-patches';
export const RECALLS = [0.9, 0.95, 0.99];

export const OUR_TYPES = ['flat', 'kdforest', 'ivf', 'graph'];
export const COMMON_NODE_PEERS = ['hnswlib-node', 'usearch'];
export const NODE_PEERS = [...COMMON_NODE_PEERS, 'zvec'];
const PARTITIONING_PEERS = ['faiss-ivfpq', 'scann'];
export const PYTHON_PEERS = ['faiss-hnsw', ...PARTITIONING_PEERS];

// A graph library runs a batch as a loop over its queries, so a sample shows its speed.
const SAMPLE = 1000;
const FLANN_SAMPLE = 200;
const EXACT_SAMPLE = 2000;

function enter(contenders: string[], batch: number, count: number): Entrant[] {
  return contenders.map((contender) => ({ contender, batch, count }));
}

const SINGLE = enter(['graph', 'ivf', ...NODE_PEERS, ...PYTHON_PEERS], 1, SAMPLE);
const BATCH = [
  ...enter(['ivf', 'graph', ...PARTITIONING_PEERS], QUERIES, QUERIES),
  ...enter([...NODE_PEERS, 'faiss-hnsw'], QUERIES, SAMPLE),
];

function define(set: SetName, name: string, entrants: Entrant[], rest?: Partial<Case>): Case {
  return { name: `${set}/${name}`, set, k: 10, threads: 1, recalls: RECALLS, entrants, ...rest };
}

function mainCases(set: SetName): Case[] {
  const exact = enter(['flat', 'faiss-flat'], QUERIES, EXACT_SAMPLE);
  const approximate = ['kdforest', 'ivf', 'graph'];
  const defaults = [...enter(approximate, 1, SAMPLE), ...enter(approximate, QUERIES, QUERIES)];
  return [
    define(set, 'single', SINGLE),
    define(set, 'batch', BATCH),
    define(set, 'exact', exact, { recalls: ['default'] }),
    define(set, 'kdforest', [
      ...enter(['kdforest'], QUERIES, QUERIES),
      ...enter(['kdforest', 'flann'], 1, FLANN_SAMPLE),
    ]),
    define(set, 'defaults', defaults, { recalls: ['default'] }),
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

/** SIFT at recall 0.95, with one thing changed at a time. */
export const VARIATIONS: Case[] = [
  vary('size-1k', smallSet('sift-1k')),
  vary('size-10k', smallSet('sift-10k')),
  vary('size-100k', { set: 'sift-100k' }),
  vary('size-10m', {
    set: 'sift-10m',
    entrants: [
      ...enter(['ivf', 'faiss-ivfpq'], 1, SAMPLE),
      ...enter(['ivf', 'faiss-ivfpq'], QUERIES, QUERIES),
    ],
  }),
  vary('batch-16', batchesOf(16)),
  vary('batch-256', batchesOf(256)),
  vary('k-1', { k: 1 }),
  vary('k-100', { k: 100 }),
  vary('threads-2', { threads: 2, entrants: BATCH }),
  vary('avx2', { env: { NBNN_SIMD: 'avx2' } }),
];

export const CASES: Case[] = [...[...TUNED_SETS, HELD_OUT_SET].flatMap(mainCases), ...VARIATIONS];
