import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CACHE, cachedFile } from './cache';
import { runProgram } from './peers/external';

/** The Python of an environment that holds the given requirements, which are installed once. */
export async function pythonWith(requirements: string): Promise<string> {
  const hash = createHash('sha256').update(await readFile(requirements));
  const environment = join(CACHE, 'python', hash.digest('hex').slice(0, 12));
  const python = join(environment, 'bin', 'python');
  await cachedFile(join(environment, 'installed'), async (path) => {
    await runProgram('python3', ['-m', 'venv', environment]);
    await runProgram(python, ['-m', 'pip', 'install', '--no-compile', '-r', requirements]);
    await writeFile(path, '');
  });
  return python;
}
