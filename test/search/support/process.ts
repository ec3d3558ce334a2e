import { spawn, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The compiled package, which starts much faster than its source. */
export const BUILT = join(__dirname, '../../../dist/search');

const withIndex = (code: string) =>
  `const { VectorIndex } = require(${JSON.stringify(BUILT)}); (async () => { ${code} })();`;

/**
 * Runs `code` in another process, after the shell command `limits`, and returns what it printed.
 * `launcher` is a command that starts the shell.
 */
export function runScript(code: string, limits = 'true', launcher = ['env']) {
  const command = [process.execPath, '--expose-gc', '-e', withIndex(code)];
  const { status, stdout, stderr } = spawnSync(
    launcher[0],
    [...launcher.slice(1), 'bash', '-c', `${limits}; exec "$@"`, '-', ...command],
    {
      encoding: 'utf8',
    },
  );
  if (status !== 0) throw new Error(`exit status ${status}: ${stderr}`);
  return stdout.trim();
}

export function startScript(code: string) {
  return spawn(process.execPath, ['-e', withIndex(code)], { stdio: ['ignore', 'pipe', 'inherit'] });
}

/** Gives each test of the suite an empty folder, and returns a function for paths in it. */
export function useFolder() {
  let folder: string;
  beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), 'nbnn-'))));
  afterEach(() => rmSync(folder, { recursive: true }));
  return (...names: string[]) => join(folder, ...names);
}
