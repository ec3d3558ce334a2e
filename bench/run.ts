// npm run bench -- [filter...] [--list] [the flags of search/measure.ts]
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { simdLevel } from '../lib/search';
import { CASES, MEASURE_FLAGS } from './search/cases';

/** A script that prints one table. Each runs in a process of its own. */
interface Row {
  name: string;
  command: string[];
  env?: NodeJS.ProcessEnv;
}

function script(...path: string[]): string {
  return join(__dirname, ...path);
}

/** Each folder with a run.ts is a row. */
function folderRows(): Row[] {
  const names = readdirSync(__dirname).filter((name) => existsSync(script(name, 'run.ts')));
  return names.map((name) => ({ name, command: [script(name, 'run.ts')] }));
}

/** A filter is a row's name, or the part of it before or after the slash. */
function matches({ name }: Row, filter: string): boolean {
  return name === filter || name.split('/').includes(filter);
}

function succeeds(
  program: string,
  args: string[],
  options: { cwd?: string; env?: NodeJS.ProcessEnv },
): boolean {
  return spawnSync(program, args, { stdio: 'inherit', ...options }).status === 0;
}

function main(): boolean {
  const { values: flags, positionals: filters } = parseArgs({
    allowPositionals: true,
    options: { list: { type: 'boolean' }, ...MEASURE_FLAGS },
  });
  const passedOn = Object.entries(flags).map(([name, value]) =>
    value === true ? `--${name}` : `--${name}=${value}`,
  );
  const searchRows = CASES.map(({ name, env }) => ({
    name,
    env,
    command: [script('search', 'measure.ts'), name, ...passedOn],
  }));
  const summary = { name: 'summary', command: [script('search', 'summary.ts')] };
  const all: Row[] =
    passedOn.length > 0 && !flags.list ? searchRows : [...searchRows, summary, ...folderRows()];

  const unknown = filters.find((filter) => !all.some((row) => matches(row, filter)));
  if (unknown !== undefined) console.error(`No row matches "${unknown}". The rows are:`);
  if (flags.list || unknown !== undefined) {
    console.log(all.map(({ name }) => name).join('\n'));
    return unknown === undefined;
  }

  // Every package here ships its binaries, so none needs its install script.
  const installed =
    existsSync(script('node_modules')) ||
    succeeds('npm', ['ci', '--ignore-scripts'], { cwd: __dirname });
  const buildPeer = script('..', 'scripts', 'build-hnswlib-node.mjs');
  if (!installed || !succeeds(process.execPath, [buildPeer], {})) return false;
  console.log(
    `${cpus()[0].model}, ${cpus().length} cores, ${simdLevel()}, Node ${process.version}\n`,
  );
  const chosen = all.filter(
    (row) => filters.length === 0 || filters.some((filter) => matches(row, filter)),
  );
  const failed = chosen.filter(({ name, command, env }) => {
    console.log(`## ${name}\n`);
    return !succeeds(process.execPath, [...process.execArgv, ...command], {
      env: { ...process.env, ...env },
    });
  });
  if (failed.length > 0) console.error(`Failed: ${failed.map(({ name }) => name).join(', ')}`);
  return failed.length === 0;
}

process.exitCode = main() ? 0 : 1;
