// npm runs this in a checkout: before it packs, and when it installs from a git URL. It never runs
// for those who install the tarball.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { platformName } from '../lib/native/load';
import { exports as entries } from '../package.json';
import { buildAddon, ROOT, run } from './run';

const DIST = join(ROOT, 'dist');
const TSC = require.resolve('typescript/bin/tsc');

/** Keeps the declarations that the package's entry points reach. */
function dropInternalDeclarations(): void {
  const roots = Object.values(entries)
    .flatMap((entry) => (typeof entry === 'string' ? entry : Object.values(entry)))
    .filter((path) => /\.m?js$/.test(path))
    .map((path) => path.replace(/\.(m?)js$/, '.d.$1ts'));
  const flags = ['--ignoreConfig', '--listFilesOnly', '--module', 'node20'];
  const listed = execFileSync(process.execPath, [TSC, ...flags, ...roots], { cwd: ROOT });
  const reached = new Set(`${listed}`.split(/\r?\n/).map((path) => resolve(path)));
  for (const name of readdirSync(DIST, { recursive: true, encoding: 'utf8' })) {
    if (name.endsWith('.d.ts') && !reached.has(join(DIST, name))) rmSync(join(DIST, name));
  }
  // Otherwise the next build would take them for written.
  rmSync(join(DIST, '.tsbuildinfo'));
}

// tsc leaves the output of deleted sources behind.
rmSync(DIST, { recursive: true, force: true });
run(process.execPath, [TSC]);
run(process.execPath, [require.resolve('tsx/cli'), 'scripts/bundle-libraries.ts']);
run(process.execPath, ['scripts/build-esm.mjs']);
dropInternalDeclarations();

// npm copies only the package's files out of a git clone, and build/ is not among them.
const local = join(ROOT, 'prebuilds', 'local');
rmSync(local, { recursive: true, force: true });
if (!existsSync(join(ROOT, 'prebuilds', platformName()))) {
  cpSync(buildAddon(join(ROOT, 'build')), join(local, 'nbnn.node'));
}
