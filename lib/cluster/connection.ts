import { setTimeout as sleep } from 'node:timers/promises';
import type * as BullMq from 'bullmq';
import type { Redis } from 'ioredis';
import { messageOf, missingPackage, NbnnError, throwIfAborted } from '../core/errors';
import { checkInteger, checkSignal, invalid } from '../core/validate';
import { parseAddress } from './address';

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

/** The connection to a cluster's Redis, which reconnects by itself. */
export interface Connection {
  bullmq: typeof BullMq;
  redis: Redis;
  name: string;
  timeout: number;
  /** How long a key outlives the last process that wants it, in milliseconds. */
  lease: number;
  /** Starts every key of this cluster. */
  prefix: string;
  /** Words an error of Redis, or by default why it is away. It leaves out the password. */
  explain(error?: unknown): NbnnError;
  /** Waits for `work`, but no longer than the timeout, nor past an abort of the options' signal. */
  whileStarting<T>(work: Promise<T>): Promise<T>;
  /** Closes this connection, and those that BullMQ opened beside it. */
  disconnect(): void;
}

const DEFAULT_TIMEOUT = 10_000;
const LEAST_LEASE = 30_000;
const POLL_MS = 20;
/** Changes with the form of jobs, so that versions that would misread each other never meet. */
const PROTOCOL = 'v2';

async function loadPeers(): Promise<[typeof BullMq, typeof Redis]> {
  try {
    const [bullmq, ioredis] = await Promise.all([import('bullmq'), import('ioredis')]);
    return [bullmq, ioredis.Redis];
  } catch (cause) {
    throw missingPackage('clusters', 'bullmq ioredis', cause);
  }
}

/** Whether the server answered with an error, which trying again at once would not change. */
export function isRefusal(error: unknown): boolean {
  return (error as Error | undefined)?.name === 'ReplyError';
}

/** Tries what a cluster needs of a server. BullMQ would try a refused command again without end. */
async function checkServer({ redis, prefix }: Connection, db: number): Promise<void> {
  if (/^cluster_enabled:1/m.test(await redis.info())) {
    throw new NbnnError('UNSUPPORTED', 'Redis Cluster is not supported: use a single Redis server');
  }
  // ioredis goes on in database 0 when it is refused another.
  if (db !== 0) await redis.select(db);
  await redis.eval("return redis.call('SET', KEYS[1], '', 'PX', 1)", 1, `${prefix}:probe`);
}

/** Connects to Redis, which may still be starting. It fails after the timeout, or when refused. */
export async function connect(options: ClusterOptions): Promise<Connection> {
  const { name = 'default', timeout = DEFAULT_TIMEOUT } = options;
  const address = parseAddress(options.redis);
  if (!/^[\w.-]{1,100}$/.test(name)) throw invalid('name', 'letters, digits, _, . or -', name);
  checkInteger('timeout', timeout, 500, 86_400_000);
  const signal = checkSignal(options.signal);
  const [bullmq, Client] = await loadPeers();
  const redis = new Client({ ...address, maxRetriesPerRequest: null, retryStrategy: () => 250 });
  let trouble: unknown;
  redis.on('error', (error: Error) => (trouble = error));
  redis.on('ready', () => (trouble = undefined));
  // Every queue listens to this one client, and there is a queue per shard.
  redis.setMaxListeners(0);
  const clients = [redis];
  const duplicate = redis.duplicate.bind(redis) as (overrides?: object) => Redis;
  redis.duplicate = ((overrides?: object) => {
    // It may still fail after BullMQ has stopped listening.
    clients.push(duplicate(overrides).on('error', () => undefined));
    return clients.at(-1)!;
  }) as Redis['duplicate'];

  const explain = (error: unknown = trouble): NbnnError => {
    if (error instanceof NbnnError) return error;
    const where = `Redis at ${address.host}:${address.port}`;
    const what = isRefusal(error) ? `${where} refused a command` : `Cannot reach ${where}`;
    const text = (error !== undefined && messageOf(error)) || `no answer in ${timeout / 1000} s`;
    // A refusal may quote its command, and the error holds it whole. That may be the login.
    const why = address.password ? text.replaceAll(address.password, '***') : text;
    const cause = 'command' in Object(error) ? undefined : error;
    return new NbnnError('CLUSTER_UNAVAILABLE', `${what}: ${why}`, { cause });
  };
  const whileStarting = async <T>(work: Promise<T>): Promise<T> => {
    const done = work.then((value) => ({ value }));
    for (let waited = 0; ; waited += POLL_MS) {
      const outcome = await Promise.race([done, sleep(POLL_MS)]).catch((error: unknown) => {
        throw explain(isRefusal(trouble) ? trouble : error);
      });
      if (outcome) return outcome.value;
      throwIfAborted(signal);
      if (waited >= timeout || isRefusal(trouble)) throw explain();
    }
  };
  const connection: Connection = {
    bullmq,
    redis,
    name,
    timeout,
    lease: LEAST_LEASE + 2 * timeout,
    prefix: `nbnn:${name}:${PROTOCOL}`,
    explain,
    whileStarting,
    disconnect: () => clients.forEach((client) => client.disconnect()),
  };
  try {
    await whileStarting(checkServer(connection, address.db ?? 0));
    return connection;
  } catch (error) {
    connection.disconnect();
    throw error;
  }
}
