import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** The root of the checkout. */
export const ROOT = join(__dirname, '..');

/** Runs a program in the root of the checkout, and throws if it fails. */
export function run(program: string, args: readonly string[]): void {
  // Standard output is left to npm, whose `pack` prints the name of the tarball there.
  execFileSync(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2] });
}

/** Builds the addon into `folder`, with CMake variables, and returns its path. */
export function buildAddon(folder: string, variables: Record<string, string> = {}): string {
  const definitions = Object.entries(variables).map(([name, value]) => `--CD${name}=${value}`);
  const cmakeJs = require.resolve('cmake-js/bin/cmake-js');
  // `build` alone would keep the variables of an earlier run.
  for (const step of ['configure', 'build']) {
    run(process.execPath, [cmakeJs, step, '--log-level=warn', `--out=${folder}`, ...definitions]);
  }
  return join(folder, 'Release', 'nbnn.node');
}
