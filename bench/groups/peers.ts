import { join } from 'node:path';
import { runProgram } from '../peers/external';
import { pythonWith } from '../python';

/** One setting of one library. Times are of the processor, which other programs disturb less. */
export interface Trial<T> {
  setting: string;
  seconds: number;
  found: T;
}

export async function timed<T>(setting: string, work: () => Promise<T>): Promise<Trial<T>> {
  const before = process.cpuUsage();
  const found = await work();
  const { user, system } = process.cpuUsage(before);
  return { setting, seconds: (user + system) / 1e6, found };
}

/** A task of peers.py. */
export async function runPeer<T>(
  task: string,
  folder: string,
  number: number,
): Promise<Trial<T>[]> {
  // fast-plaid brings PyTorch, which takes gigabytes.
  const requirements = task === 'plaid' ? 'plaid-requirements.txt' : 'requirements.txt';
  const python = await pythonWith(join(__dirname, requirements));
  const command = ['-B', join(__dirname, 'peers.py'), task, folder, `${number}`];
  const { stdout } = await runProgram(python, command, { maxBuffer: 2 ** 28 });
  return JSON.parse(stdout.trimEnd().split('\n').at(-1)!);
}

/** The mean share of each list of `truth` that was found. `found` may be of only the first lists. */
export function recallOf(found: number[][], truth: number[][]): number {
  const hits = found.flatMap((list, i) => truth[i].map((member) => list.includes(member)));
  return hits.filter(Boolean).length / hits.length;
}
