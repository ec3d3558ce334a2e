import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { drawSplits, type Split } from '../../lib/evaluate';
import { type FileExample, loadImageFolder } from '../../lib/images';
import { train } from '../../lib/classify';
import { kill, RedisServer, untilPrinted } from '../../test/cluster/redis-server';
import { CACHE, cachedFile, dataFolder } from '../cache';

/** The compiled command line: a process that is measured should not hold a TypeScript compiler. */
export const NBNN = join(__dirname, '../../dist/cli/main.js');

/** A file that is made once, under the cache folder. */
export function madeOnce(name: string, make: (path: string) => Promise<void>): Promise<string> {
  return cachedFile(join(CACHE, 'scaling', name), make);
}

/** The first draw of Caltech-101 with 15 training images a class. */
export async function caltech(): Promise<Split<FileExample>> {
  const examples = await loadImageFolder(dataFolder('caltech101'));
  return drawSplits(examples, { trainPerClass: 15, testPerClass: 15 })[0];
}

/** The file of the default model of {@link caltech}. */
export function caltechModel(): Promise<string> {
  return madeOnce('caltech.nbnn', async (path) => {
    using model = await train((await caltech()).train);
    await model.save(path);
  });
}

export const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(0)} MB`;

/** A Redis, a scratch folder and worker processes, which all end together. */
export class Testbed {
  readonly redis = new RedisServer();
  readonly folder = mkdtempSync(join(tmpdir(), 'nbnn-scaling-'));
  readonly #workers: ChildProcess[] = [];

  static async run(work: (testbed: Testbed) => Promise<void>): Promise<void> {
    const testbed = new Testbed();
    try {
      await testbed.redis.start();
      await work(testbed);
    } finally {
      await Promise.all(testbed.#workers.map((worker) => kill(worker)));
      await testbed.redis.remove();
      rmSync(testbed.folder, { recursive: true });
    }
  }

  /** Starts a one-thread `nbnn worker`. With `core`, it cannot borrow another for decoding. */
  async worker(file: string, name: string, core?: number): Promise<ChildProcess> {
    const command = [
      process.execPath,
      NBNN,
      'worker',
      file,
      '--redis',
      this.redis.url,
      '--name',
      name,
      '--threads',
      '1',
    ];
    const [program, ...args] =
      core === undefined ? command : ['taskset', '-c', `${core}`, ...command];
    const worker = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    this.#workers.push(worker);
    await untilPrinted(worker, /^Ready/);
    return worker;
  }
}
