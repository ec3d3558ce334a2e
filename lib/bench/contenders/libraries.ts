import { hnswlib } from './hnswlib';
import type { Library } from './library';
import { usearch } from './usearch';

export const LIBRARIES = {
  'hnswlib-node': hnswlib,
  usearch,
} satisfies Record<string, Library>;

export type LibraryName = keyof typeof LIBRARIES;
