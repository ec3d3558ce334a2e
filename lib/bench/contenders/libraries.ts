import { hnswlib } from './hnswlib';
import type { Library } from './library';
import { nbnn } from './nbnn';
import { usearch } from './usearch';
import { zvec } from './zvec';

export const LIBRARIES = {
  flat: nbnn('flat'),
  kdforest: nbnn('kdforest'),
  ivf: nbnn('ivf'),
  graph: nbnn('graph'),
  'hnswlib-node': hnswlib,
  usearch,
  zvec,
} satisfies Record<string, Library>;

export type LibraryName = keyof typeof LIBRARIES;
