import type { IndexType } from '../../../lib/search';
import { INDEX_TYPES } from '../../../lib/search/internal';

/** Every type, and the setting that changes how one works. Test data is too narrow to get it by default. */
export const KINDS: [title: string, kind: { type: IndexType; spill?: number }][] = [
  ...INDEX_TYPES.map((type): (typeof KINDS)[number] => [type, { type }]),
  ['ivf that spills', { type: 'ivf', spill: 50 }],
];
