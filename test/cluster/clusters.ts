import { type ClusterWorker, startWorker, type WorkerOptions } from '../../lib/cluster';
import { useRedis } from './redis-server';

/**
 * Call inside `describe`. Gives a function that makes a cluster of its own, with a worker in this
 * process for each file. Workers, and all that a test gives to `own`, are closed after the test.
 */
export function useClusters() {
  const server = useRedis();
  const cleanUps: (() => unknown)[] = [];
  let made = 0;
  afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

  return async (...files: string[]) => {
    const options = { redis: server.url, name: `test-${made++}` };
    const start = async (
      file: string,
      more: Partial<WorkerOptions> = {},
    ): Promise<ClusterWorker> => {
      const worker = await startWorker(file, { ...options, threads: 1, ...more });
      cleanUps.push(worker.close);
      return worker;
    };
    const own = <T extends { dispose(): unknown }>(thing: T): T => {
      cleanUps.push(() => thing.dispose());
      return thing;
    };
    for (const file of files) await start(file);
    return { server, options, impatient: { ...options, timeout: 500 }, start, own };
  };
}
