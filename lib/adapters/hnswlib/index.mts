// Importing the CommonJS file would make its whole exports object the default, against its types.
import { BruteforceSearch, HierarchicalNSW, InnerProductSpace, L2Space } from './index.js';

export type * from './index.js';
export { BruteforceSearch, HierarchicalNSW, InnerProductSpace, L2Space };

/** The four classes, for programs that import the package whole. */
export default { BruteforceSearch, HierarchicalNSW, InnerProductSpace, L2Space };
