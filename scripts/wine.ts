// Runs Windows programs under Wine. It needs Debian's wine and wine64, and micromamba.
import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, run } from './run';

const FOLDER = join(ROOT, 'build-prebuilds', 'wine');

/** conda-forge's Node for Windows. */
export function windowsNode(): string {
  const prefix = join(FOLDER, 'node');
  const node = join(prefix, 'node.exe');
  if (!existsSync(node)) {
    const source = ['--platform=win-64', '--override-channels', '--channel=conda-forge'];
    run('micromamba', ['create', '--yes', '--quiet', `--prefix=${prefix}`, ...source, 'nodejs=22']);
  }
  return node;
}

/** Returns what the program printed, and throws if it fails. */
export function wine(program: string, args: readonly string[], cwd = ROOT): string {
  const env = {
    ...process.env,
    LC_ALL: 'C.UTF-8',
    WINEPREFIX: join(FOLDER, 'prefix'),
    WINEDEBUG: '-all',
    // Wine would offer to download these, and would wait in its debugger after a crash.
    WINEDLLOVERRIDES: 'mscoree,mshtml,winedbg.exe=',
    // Wine calls itself Windows 7, which Node refuses.
    NODE_SKIP_PLATFORM_CHECK: '1',
  };
  // Under Wine, Node cannot write to a pipe.
  const log = join(FOLDER, 'output.txt');
  const file = openSync(log, 'w');
  const { status, error } = spawnSync('wine', [program, ...args], {
    cwd,
    env,
    stdio: ['ignore', file, file],
  });
  closeSync(file);
  const output = readFileSync(log, 'utf8').trim();
  if (status !== 0) throw error ?? new Error(`${program} ended with status ${status}:\n${output}`);
  return output;
}
