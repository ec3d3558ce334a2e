// Peers that are not Node packages run as programs, which time their own work:
//
//   <command> build <metric> <threads> <base> <index>
//       builds and saves the index, and prints a BuildCost as JSON.
//   <command> serve <metric> <threads> <base> <index> <queries> <results>
//       reads lines of "first count k batch effort refine". For each, it writes count × k int32
//       row numbers to <results>, then prints { seconds, cpuSeconds } on one line.
import { execFile, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import type { BuildCost, Contender, IndexJob, Knob, Run } from '../../lib/bench/contender';
import { writeVecs } from '../../lib/bench/files/vecs';

export const runProgram = promisify(execFile);

function environmentFor({ threads }: IndexJob): NodeJS.ProcessEnv {
  return {
    ...process.env,
    OMP_NUM_THREADS: String(threads),
    OPENBLAS_NUM_THREADS: String(threads),
    // Left set, these would keep OpenBLAS from choosing the best kernels for the processor.
    OPENBLAS_CORETYPE: undefined,
    OPENBLAS_L2_SIZE: undefined,
  };
}

/** `install` resolves to the program and its first arguments. */
export function externalContender(
  name: string,
  knobs: Knob[],
  install: (job: IndexJob) => Promise<string[]>,
): Contender {
  async function commandFor(mode: string, job: IndexJob): Promise<string[]> {
    const { metric, threads, baseFile, indexFile } = job;
    return [...(await install(job)), mode, metric, String(threads), baseFile, indexFile];
  }

  return {
    name,
    knobs,

    async build(job) {
      const [program, ...args] = await commandFor('build', job);
      const { stdout } = await runProgram(program, args, { env: environmentFor(job) });
      return JSON.parse(stdout) as BuildCost;
    },

    async open(job, queries) {
      const [program, ...args] = await commandFor('serve', job);
      const folder = mkdtempSync(join(tmpdir(), 'nbnn-peer-'));
      const queryFile = join(folder, `queries${extname(job.baseFile)}`);
      const resultFile = join(folder, 'results');
      await writeVecs(queryFile, queries);
      const child = spawn(program, [...args, queryFile, resultFile], { env: environmentFor(job) });
      const replies = createInterface(child.stdout)[Symbol.asyncIterator]();
      let complaints = '';
      child.stderr.on('data', (text: Buffer) => (complaints += text.toString()));
      return {
        async run({ first = 0, count, k, batch, effort, refine = 1 }): Promise<Run> {
          child.stdin.write(`${first} ${count} ${k} ${batch} ${effort} ${refine}\n`);
          const reply = await replies.next();
          if (reply.done) throw new Error(`${name} ended: ${complaints}`);
          const ids = new Int32Array(new Uint8Array(await readFile(resultFile)).buffer);
          return { ids, ...(JSON.parse(reply.value) as Omit<Run, 'ids'>) };
        },
        close(): void {
          child.stdin.end();
          rmSync(folder, { recursive: true });
        },
      };
    },
  };
}
