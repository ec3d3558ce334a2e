import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'bullmq';
import type { FeaturesOption } from '../classify/features';
import type { Shard } from '../classify/types';
import { NbnnError } from '../core/errors';
import { checkOneOf, checkOptions } from '../core/validate';
import {
  CLUSTER_OPTION_NAMES,
  type ClusterOptions,
  connect,
  type Connection,
  isRefusal,
} from './connection';
import { Folders } from './folders';
import { serveIndex } from './index-service';
import { Mailbox } from './mailbox';
import { serveModel } from './model-service';
import { failureOf, type Order, type Reply, type Service } from './protocol';
import { startHeartbeat, type Member, mismatch } from './roster';

/** Options of {@link startWorker}. */
export interface WorkerOptions extends ClusterOptions {
  /** The only folders whose images callers may name by path. The default is none. */
  folders?: readonly string[];
  /** The extractor that the model was trained with, if any. */
  features?: FeaturesOption;
  /** Maps the file, so that the workers of one machine share its memory. The default is true. */
  mmap?: boolean;
  /** The default is all cores. */
  threads?: number;
  /** Hears of trouble that the worker outlives, such as a lost connection. */
  onError?: (error: Error) => void;
}

/** A running worker. */
export interface ClusterWorker {
  kind: 'model' | 'index';
  /** Which part it holds. A whole model or index is part 0 of 1. */
  shard: Shard;
  /** Finishes the job at hand, leaves the cluster and frees the file. */
  close(): Promise<void>;
}

const OPTION_NAMES = [...CLUSTER_OPTION_NAMES, 'folders', 'features', 'mmap', 'threads', 'onError'];
/** A job fails when this many workers have died with it, since it may be what kills them. */
const MAX_DEATHS = 5;
const PAUSE_AFTER_REFUSAL_MS = 500;

async function openService(path: string, options: WorkerOptions): Promise<Service> {
  const { folders = [], features, mmap = true, threads } = options;
  try {
    return await serveModel(path, await Folders.open(folders), { features, mmap, threads });
  } catch (error) {
    if (!(error instanceof NbnnError) || error.code !== 'WRONG_FORMAT') throw error;
    return serveIndex(path, { mmap, threads });
  }
}

async function perform(
  { operations }: Service,
  member: Member,
  name: string,
  { digest, request }: Order,
): Promise<Reply> {
  try {
    if (digest !== member.digest) throw mismatch(member, 'its caller expects');
    const operation = operations[checkOneOf('a job', name, Object.keys(operations))];
    return { answer: await operation(request as never) };
  } catch (error) {
    return failureOf(error);
  }
}

/** Takes jobs, and gives the function that stops. If it cannot start, it has stopped. */
async function serve(
  connection: Connection,
  service: Service,
  member: Member,
  onError: (error: Error) => void,
): Promise<() => Promise<void>> {
  const { bullmq, redis, prefix, timeout } = connection;
  const mailbox = new Mailbox(connection, member.shard.index);
  const answer = async ({ id = '', name }: Job): Promise<void> => {
    const order = await mailbox.getOrder(id);
    if (order) await mailbox.putReply(id, await perform(service, member, name, order));
  };
  const worker = new bullmq.Worker(mailbox.queueName, answer, {
    connection: redis,
    prefix,
    removeOnComplete: { count: 0 },
    removeOnFail: { count: 0 },
    // BullMQ gives a dead worker's job to another once its lock has run out.
    lockDuration: timeout,
    stalledInterval: Math.ceil(timeout / 4),
    maxStalledCount: MAX_DEATHS - 1,
    runRetryDelay: 250,
    // A wait for work that a restart of Redis has cut is noticed only when it would have ended.
    drainDelay: 1,
  });
  let resting: NodeJS.Timeout | undefined;
  worker.on('error', (error) => {
    onError(connection.explain(error));
    if (!isRefusal(error) || worker.isPaused() || worker.closing) return;
    // BullMQ would send the refused command again at once, and keep a core busy.
    void worker.pause(true);
    resting = setTimeout(() => void worker.resume(), PAUSE_AFTER_REFUSAL_MS);
  });
  const { joined, leave } = startHeartbeat(connection, member, () => mailbox.renew());
  const stop = async (atOnce: boolean): Promise<void> => {
    leave();
    clearTimeout(resting);
    const closing = worker.close(atOnce).then(() => (atOnce ? undefined : mailbox.renew()));
    await Promise.race([closing.catch(onError), sleep(timeout, null, { ref: false })]);
    connection.disconnect();
  };
  try {
    await connection.whileStarting(Promise.all([worker.waitUntilReady(), joined]));
  } catch (error) {
    await stop(true);
    throw error;
  }
  // Without Redis the job at hand cannot be handed in, and another worker will get it.
  return () => stop(redis.status !== 'ready');
}

/**
 * Serves a model, an index, or a shard of either, to the callers of a cluster. It reads no file but
 * `path` and the images in `folders`.
 */
export async function startWorker(path: string, options: WorkerOptions): Promise<ClusterWorker> {
  checkOptions('options', options, OPTION_NAMES);
  const service = await openService(path, options);
  const member = { ...service.holding, title: `${path} (${hostname()}, process ${process.pid})` };
  try {
    const connection = await connect(options);
    const stop = await serve(connection, service, member, options.onError ?? (() => undefined));
    let closing: Promise<void> | undefined;
    const close = (): Promise<void> => (closing ??= stop().finally(service.dispose));
    return { kind: member.kind, shard: member.shard, close };
  } catch (error) {
    service.dispose();
    throw error;
  }
}
