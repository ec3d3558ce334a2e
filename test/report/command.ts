import { execFile } from 'node:child_process';
import { join } from 'node:path';

/** The arguments of `node` that run the command line from its source. */
export const NBNN = ['--import', 'tsx', join(__dirname, '../../lib/cli/main.ts')];

export function nbnn(
  ...args: string[]
): Promise<{ status: unknown; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    execFile(process.execPath, [...NBNN, ...args], (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}
