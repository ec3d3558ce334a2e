// An adapter that extends another package's class must extend the caller's own copy of it, and a
// package has one copy for `require` and one for `import`. So after tsc has written such an adapter
// as CommonJS, this writes the same source as an ES module. What it imports of nbnn stays shared.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

const root = join(import.meta.dirname, '..');

for (const adapter of ['langchain', 'mastra']) {
  const output = join(root, 'dist/adapters', adapter, 'index');
  buildSync({
    entryPoints: [join(root, 'lib/adapters', adapter, 'index.ts')],
    outfile: `${output}.mjs`,
    format: 'esm',
    target: 'node20',
  });
  copyFileSync(`${output}.d.ts`, `${output}.d.mts`);
}
