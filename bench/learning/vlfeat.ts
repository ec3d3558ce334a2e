import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CACHE, cachedFile } from '../cache';
import { runProgram } from '../peers/external';
import { readFloats, type Rows } from './inputs';

export interface Timed<T> {
  result: T;
  seconds: number;
}

/** Runs a task of vlfeat.cc, which times itself. */
export async function vlfeat(
  task: string,
  rows: Rows,
  options: (string | number)[],
  threads: number,
): Promise<Timed<Float32Array>> {
  const program = await cachedFile(join(CACHE, 'bin', 'vlfeat-learning'), (path) =>
    runProgram('c++', ['-std=c++17', '-O3', join(__dirname, 'vlfeat.cc'), '-o', path, '-lvl']),
  );
  const folder = await mkdtemp(join(tmpdir(), 'nbnn-learning-'));
  try {
    const output = join(folder, 'output');
    const { stdout } = await runProgram(
      program,
      [task, rows.file, rows.dimensions, output, ...options].map(String),
      {
        env: { ...process.env, OMP_NUM_THREADS: String(threads) },
      },
    );
    return { result: await readFloats(output), seconds: Number(stdout) };
  } finally {
    await rm(folder, { recursive: true });
  }
}
