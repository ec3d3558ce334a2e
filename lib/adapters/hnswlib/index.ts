// The API of hnswlib-node 3, on VectorIndex.
import { BruteforceSearch } from './bruteforce-search';
import { HierarchicalNSW } from './hierarchical-nsw';
import { InnerProductSpace, L2Space } from './spaces';

export type { InitOptions } from './arguments';
export type { SpaceName } from './point-index';
export type { FilterFunction, SearchResult } from './point-store';
export { BruteforceSearch, HierarchicalNSW, InnerProductSpace, L2Space };

/** The four classes, for programs that import the package whole. */
export default { BruteforceSearch, HierarchicalNSW, InnerProductSpace, L2Space };
