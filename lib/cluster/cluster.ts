import { setTimeout as sleep } from 'node:timers/promises';
import { onAbort } from '../core/abort';
import { NbnnError } from '../core/errors';
import { mapOrdered } from '../core/map-ordered';
import { type ClusterOptions, connect, type Connection } from './connection';
import type { Holding, Operations } from './protocol';
import { workersByShard, type Member, readRoster } from './roster';
import { ShardQueue } from './shard-queue';

const CHECK_MS = 250;
/** Enough that no worker idles while the caller waits for the oldest job. */
const JOBS_PER_WORKER = 4;

/** The caller's end of a cluster: it sends jobs, and fails them all when a part stays away. */
export class Cluster<Offered extends Operations> {
  /** One worker of each shard, as found when connecting. */
  shards: readonly Member[] = [];
  /** How many workers were alive at the last look. */
  private workers = 0;

  private queues: ShardQueue[] = [];
  private readonly timer = setInterval(() => {
    this.watch();
  }, CHECK_MS);
  private checking = false;
  /** Counted in checks, not by the clock, so that a caller that was suspended blames nobody. */
  private badChecks = 0;
  private problem?: NbnnError;
  private assembling?: { resolve(): void; reject(error: Error): void };
  private closed = false;

  private constructor(private readonly connection: Connection) {}

  /**
   * Connects, waits up to the timeout until every shard of one `kind` of file has a worker, and
   * hands the cluster to `adopt`. If any of this fails, it disconnects.
   */
  static async join<Offered extends Operations, Owner>(
    kind: Holding['kind'],
    options: ClusterOptions,
    adopt: (cluster: Cluster<Offered>) => Promise<Owner>,
  ): Promise<Owner> {
    const cluster = new Cluster<Offered>(await connect(options));
    const abort = (): void => cluster.giveUp(new NbnnError('ABORTED', 'Connecting was aborted'));
    const stopListening = onAbort(options.signal, abort);
    try {
      await new Promise<void>((resolve, reject) => {
        cluster.assembling = { resolve, reject };
        cluster.watch();
      });
      const other = cluster.shards.find((member) => member.kind !== kind);
      if (other) {
        const message = `Expected workers that hold the ${kind}, got one with the ${other.kind} ${other.title}`;
        throw new NbnnError('CLUSTER_MISMATCH', message);
      }
      return await adopt(cluster);
    } catch (error) {
      await cluster.close();
      throw error;
    } finally {
      stopListening();
    }
  }

  /** Runs one job on a worker of every shard, and gives all the answers, in order, or none. */
  async ask<Name extends keyof Offered & string>(
    operation: Name,
    request: Parameters<Offered[Name]>[0],
    signal?: AbortSignal,
  ): Promise<Awaited<ReturnType<Offered[Name]>>[]> {
    if (this.closed) throw new NbnnError('DISPOSED', 'The connection to the cluster is closed');
    return Promise.all(
      this.queues.map(async (queue, shard) => {
        const order = { digest: this.shards[shard]?.digest ?? '', request };
        const reply = await queue.submit(operation, order, signal);
        if ('code' in reply) throw new NbnnError(reply.code, reply.message);
        return reply.answer as Awaited<ReturnType<Offered[Name]>>;
      }),
    );
  }

  /** Runs `work` on enough items at once to keep the workers busy, and yields the results in order. */
  map<Item, Result>(
    items: Iterable<Item> | AsyncIterable<Item>,
    work: (item: Item, signal: AbortSignal) => Promise<Result>,
    signal: AbortSignal | undefined,
  ): AsyncGenerator<Result> {
    const concurrency = JOBS_PER_WORKER * Math.max(2, Math.ceil(this.workers / this.shards.length));
    // The first failure withdraws the other jobs, which would each wait out the timeout.
    const failed = new AbortController();
    const stop = signal ? AbortSignal.any([failed.signal, signal]) : failed.signal;
    const attempt = (item: Item): Promise<Result> =>
      work(item, stop).catch((error: unknown) => {
        failed.abort(error);
        throw failed.signal.reason;
      });
    return mapOrdered(items, attempt, { concurrency, signal });
  }

  /** Withdraws open jobs and disconnects. The workers go on. */
  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    clearInterval(this.timer);
    this.giveUp(new NbnnError('DISPOSED', 'The connection to the cluster was closed'));
    // Lets the withdrawals reach Redis, without waiting long for a server that is away.
    const closing = Promise.all(this.queues.map((queue) => queue.close()));
    await Promise.race([closing.catch(() => undefined), sleep(CHECK_MS, null, { ref: false })]);
    this.connection.disconnect();
  }

  private giveUp(error: Error): void {
    this.badChecks = 0;
    this.assembling?.reject(error);
    for (const queue of this.queues) queue.rejectAll(error);
  }

  private watch(): void {
    if (!this.assembling && !this.queues.some((queue) => queue.busy)) {
      this.badChecks = 0;
    } else if (this.badChecks++ * CHECK_MS >= this.connection.timeout) {
      const answering = !this.checking && this.connection.redis.status === 'ready';
      this.giveUp((answering && this.problem) || this.connection.explain());
    } else if (!this.checking) {
      this.checking = true;
      this.check()
        .catch((error: unknown) => (this.problem = this.connection.explain(error)))
        .finally(() => (this.checking = false));
    }
  }

  private async check(): Promise<void> {
    const roster = await readRoster(this.connection);
    const shards = workersByShard(this.connection.name, roster, this.shards);
    if (shards instanceof NbnnError) {
      this.problem = shards;
      return;
    }
    this.workers = roster.length;
    this.badChecks = 0;
    if (this.assembling && !this.closed) {
      this.shards = shards;
      this.queues = shards.map((_, shard) => new ShardQueue(this.connection, shard));
      await Promise.all(this.queues.map((queue) => queue.ready()));
      this.assembling.resolve();
      this.assembling = undefined;
    }
    await Promise.all(this.queues.map((queue) => queue.reconcile()));
  }
}
