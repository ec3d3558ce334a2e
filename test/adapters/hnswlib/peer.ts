import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const load = createRequire(__filename);
const isBuilt = existsSync(
  join(dirname(load.resolve('hnswlib-node/package.json')), 'build/Release/addon.node'),
);

/** The real package. A clone is installed with scripts off: `npm rebuild hnswlib-node` builds it. */
export const real: any = isBuilt ? load('hnswlib-node') : undefined;

export const describeBesideReal = isBuilt ? describe : describe.skip;
export const itBesideReal = isBuilt ? it : it.skip;
