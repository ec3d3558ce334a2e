import { execFileSync } from 'node:child_process';

/**
 * Keeps this process and its children to the first cores. No library can then borrow another, and
 * one that hands each query to a thread of its own does not pay for waking an idle core.
 */
export function keepToCores(count: number): void {
  const cores = `0-${count - 1}`;
  execFileSync('taskset', ['--all-tasks', '--cpu-list', '--pid', cores, `${process.pid}`]);
}
