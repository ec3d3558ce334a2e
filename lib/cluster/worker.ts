import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'bullmq';
import type { FeatureExtractor } from '../classify/features';
import type { Shard } from '../classify/types';
import { NbnnError } from '../core/errors';
import { checkOneOf, checkOptions } from '../core/validate';
import { CLUSTER_OPTION_NAMES, type ClusterOptions, connect, type Connection } from './connection';
import { Folders } from './folders';
import { serveIndex } from './index-service';
import { serveModel } from './model-service';
import {
  failureOf,
  type Order,
  pack,
  queueName,
  type Reply,
  type Service,
  unpack,
} from './protocol';
import { enrol, type Member, mismatch } from './roster';

/** Options of {@link startWorker}. */
export interface WorkerOptions extends ClusterOptions {
  /** The only folders whose images callers may name by path. The default is none. */
  folders?: readonly string[];
  /** The extractor that the model was trained with, if any. */
  features?: FeatureExtractor;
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

async function openService(path: string, options: WorkerOptions): Promise<Service> {
  const { folders = [], features, mmap = true, threads } = options;
  try {
    return await serveModel(path, await Folders.open(folders), { features, mmap, threads });
  } catch (error) {
    if (!(error instanceof NbnnError) || error.code !== 'WRONG_FORMAT') throw error;
    return serveIndex(path, { mmap, threads });
  }
}

async function perform({ operations }: Service, member: Member, job: Job<Order>): Promise<Reply> {
  try {
    if (job.data.digest !== member.digest) throw mismatch(member, 'its caller expects');
    const operation = operations[checkOneOf('a job', job.name, Object.keys(operations))];
    return { answer: pack(await operation(unpack(job.data.request) as never)) };
  } catch (error) {
    return failureOf(error);
  }
}

async function serve(
  connection: Connection,
  service: Service,
  member: Member,
  onError: (error: Error) => void,
): Promise<() => Promise<void>> {
  const { bullmq, redis, prefix, timeout } = connection;
  const queue = queueName(member.shard.index);
  const worker = new bullmq.Worker<Order, Reply>(queue, (job) => perform(service, member, job), {
    connection: redis,
    prefix,
    // BullMQ gives a dead worker's job to another once its lock has run out.
    lockDuration: timeout,
    stalledInterval: Math.ceil(timeout / 4),
    maxStalledCount: MAX_DEATHS - 1,
    runRetryDelay: 250,
    // A wait for work that a restart of Redis has cut is noticed only when it would have ended.
    drainDelay: 1,
  });
  worker.on('error', onError);
  await worker.waitUntilReady();
  const leave = await enrol(connection, member);
  return async () => {
    leave();
    // Without Redis the job at hand cannot be handed in, and another worker will get it.
    const closing = worker.close(redis.status !== 'ready');
    await Promise.race([closing, sleep(timeout, null, { ref: false })]);
    redis.disconnect();
  };
}

/**
 * Serves a model, an index, or a shard of either, to the callers of a cluster. It reads no file but
 * `path` and the images in `folders`.
 */
export async function startWorker(path: string, options: WorkerOptions): Promise<ClusterWorker> {
  checkOptions('options', options, OPTION_NAMES);
  const service = await openService(path, options);
  const member = { ...service.holding, title: `${path} (${hostname()}, process ${process.pid})` };
  let connection: Connection | undefined;
  try {
    connection = await connect(options);
    const stop = await serve(connection, service, member, options.onError ?? (() => undefined));
    let closing: Promise<void> | undefined;
    const close = (): Promise<void> => (closing ??= stop().finally(service.dispose));
    return { kind: member.kind, shard: member.shard, close };
  } catch (error) {
    connection?.redis.disconnect();
    service.dispose();
    throw error;
  }
}
