// npm runs this in a checkout: before it packs, and when it installs from a git URL. It never runs
// for those who install the tarball.
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { platformName } from '../lib/native/load';
import { buildAddon, ROOT, run } from './run';

run(process.execPath, [require.resolve('typescript/bin/tsc')]);
run(process.execPath, [require.resolve('tsx/cli'), 'scripts/bundle-libraries.ts']);
run(process.execPath, ['scripts/build-esm.mjs']);

// npm copies only the package's files out of a git clone, and build/ is not among them.
const local = join(ROOT, 'prebuilds', 'local');
rmSync(local, { recursive: true, force: true });
if (!existsSync(join(ROOT, 'prebuilds', platformName()))) {
  cpSync(buildAddon(join(ROOT, 'build')), join(local, 'nbnn.node'));
}
