import { setTimeout as sleep } from 'node:timers/promises';
import type * as BullMq from 'bullmq';
import type { Redis } from 'ioredis';
import { NbnnError, throwIfAborted } from '../core/errors';
import { checkInteger, checkSignal, invalid } from '../core/validate';

/** Where the callers and workers of one cluster meet. */
export interface ClusterOptions {
  /** The server, as `redis://[user:password@]host:port[/db]` or `rediss://…`. There is no default. */
  redis: string;
  /** Keeps clusters on one server apart: letters, digits, `_`, `.` and `-`. Default `default`. */
  name?: string;
  /** How long Redis or a needed worker may be away, in milliseconds. Default 10,000. */
  timeout?: number;
  /** Stops the wait to connect. */
  signal?: AbortSignal;
}

/** The keys of {@link ClusterOptions}. */
export const CLUSTER_OPTION_NAMES = ['redis', 'name', 'timeout', 'signal'];

/** An open line to a cluster's Redis, which reconnects by itself. */
export interface Connection {
  bullmq: typeof BullMq;
  redis: Redis;
  name: string;
  timeout: number;
  /** Starts every key of this cluster. */
  prefix: string;
  /** The error for a server that does not answer. It leaves out the password. */
  unreachable(): NbnnError;
}

const DEFAULT_TIMEOUT = 10_000;
const POLL_MS = 20;

async function loadPeers(): Promise<[typeof BullMq, typeof Redis]> {
  try {
    const [bullmq, ioredis] = await Promise.all([import('bullmq'), import('ioredis')]);
    return [bullmq, ioredis.Redis];
  } catch (cause) {
    const message = 'Clusters need two optional packages: run `npm install bullmq ioredis`';
    throw new NbnnError('MISSING_DEPENDENCY', message, { cause });
  }
}

function hostOf(address: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url?.hostname || !['redis:', 'rediss:'].includes(url.protocol)) {
    // The value stays out of the message, since it may hold a password.
    const message = 'Expected the address of a Redis server for redis, as redis://host:port';
    throw new NbnnError('INVALID_ARGUMENT', message);
  }
  return url.host;
}

/** Connects to Redis, which may still be starting, or fails after the timeout. */
export async function connect(options: ClusterOptions): Promise<Connection> {
  const { redis: address, name = 'default', timeout = DEFAULT_TIMEOUT } = options;
  const host = hostOf(address);
  if (!/^[\w.-]{1,100}$/.test(name)) throw invalid('name', 'letters, digits, _, . or -', name);
  checkInteger('timeout', timeout, 500, 86_400_000);
  const signal = checkSignal(options.signal);
  const [bullmq, Client] = await loadPeers();
  const redis = new Client(address, { maxRetriesPerRequest: null, retryStrategy: () => 250 });
  let cause: Error | undefined;
  redis.on('error', (error: Error) => (cause = error));
  redis.on('ready', () => (cause = undefined));
  // Every queue listens to this one client, and there is a queue per shard.
  redis.setMaxListeners(0);
  const unreachable = (): NbnnError => {
    const why = cause?.message || `no answer in ${timeout / 1000} s`;
    return new NbnnError('CLUSTER_UNAVAILABLE', `Cannot reach Redis at ${host}: ${why}`, { cause });
  };
  for (let waited = 0; redis.status !== 'ready'; waited += POLL_MS) {
    if (waited >= timeout || signal?.aborted) {
      redis.disconnect();
      throwIfAborted(signal);
      throw unreachable();
    }
    await sleep(POLL_MS);
  }
  return { bullmq, redis, name, timeout, prefix: `nbnn:${name}`, unreachable };
}
