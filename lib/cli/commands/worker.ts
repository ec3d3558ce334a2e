import { once } from 'node:events';
import type { Command } from '../cli-libraries';
import { addConnectionFlags, clusterOptionsOf, type ConnectionFlags } from '../cluster-flags';
import { addFeaturesFlag, type FeaturesFlag } from '../features-flag';
import { addCommonFlags, type CommonFlags, usageError } from '../flags';
import { interruption } from '../interrupt';
import { oneLine, print, printJson, warn } from '../output';

interface Flags extends ConnectionFlags, CommonFlags, FeaturesFlag {
  folder?: string[];
  mmap: boolean;
}

/** While Redis is away every new attempt fails alike, several times a second. */
const REPEAT_WARNING_MS = 30_000;

const EXAMPLES = `
Ctrl-C or SIGTERM finishes the job at hand and leaves. Needs: npm install bullmq ioredis

Examples:
  nbnn worker photos.nbnn --redis redis://127.0.0.1:6379 --threads 1
  nbnn predict photos.nbnn inbox --redis redis://127.0.0.1:6379`;

/** Adds `nbnn worker`. */
export function addWorkerCommand(program: Command): void {
  const command = program
    .command('worker')
    .description('serve a model, an index, or a shard of either, to the callers of a cluster')
    .argument('<file>', 'from nbnn train, nbnn shard, or VectorIndex.save')
    .option(
      '--folder <path>',
      'let callers name the images in this folder by path (may be repeated)',
      (folder, earlier: string[] = []) => [...earlier, folder],
    )
    .option('--no-mmap', 'read the whole file first, in place of mapping it');
  addConnectionFlags(
    addFeaturesFlag(addCommonFlags(command)),
    'the Redis that holds the jobs (required)',
  )
    .addHelpText('after', EXAMPLES)
    .action(run);
}

async function run(file: string, flags: Flags): Promise<void> {
  if (flags.redis === undefined)
    throw usageError('Give the address of Redis: --redis redis://host:6379');
  const { startWorker } = await import('../../cluster/index.js');
  let lastWarned = -Infinity;
  const onError = (error: Error): void => {
    if (performance.now() - lastWarned < REPEAT_WARNING_MS) return;
    lastWarned = performance.now();
    warn(`${error.message || error.name}. The worker keeps trying.`);
  };
  const { folder: folders, features, mmap, threads } = flags;
  const worker = await startWorker(file, {
    ...clusterOptionsOf(flags),
    folders,
    features,
    mmap,
    threads,
    onError,
  });
  const { kind, shard } = worker;
  const part = shard.count > 1 ? `shard ${shard.index + 1} of ${shard.count} of ` : '';
  await (flags.json
    ? printJson({ ready: true, file, kind, shard: shard.index + 1, shards: shard.count })
    : print(`Ready: serving ${part}the ${kind} ${oneLine(file)}`));
  if (!interruption.aborted) await once(interruption, 'abort');
  await worker.close();
}
