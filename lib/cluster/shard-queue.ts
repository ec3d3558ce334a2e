import { randomUUID } from 'node:crypto';
import type { Queue, QueueEvents } from 'bullmq';
import { onAbort } from '../core/abort';
import { NbnnError, throwIfAborted } from '../core/errors';
import type { Connection } from './connection';
import { Mailbox, encodeOrder } from './mailbox';
import type { Order, Reply } from './protocol';

interface Pending {
  operation: string;
  encoded: Buffer;
  /** Whether it is on its way into the queue. */
  adding?: boolean;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
}

const EVENTS_KEPT = 1000;

/** One shard's BullMQ queue, with a promise for each job. A job settles once, however often it ran. */
export class ShardQueue {
  private readonly queue: Queue;
  private readonly events: QueueEvents;
  private readonly mailbox: Mailbox;
  private readonly pending = new Map<string, Pending>();
  /** Calls to Redis that nobody else waits for. */
  private readonly background = new Set<Promise<unknown>>();

  constructor(
    private readonly connection: Connection,
    shard: number,
  ) {
    const { bullmq, redis, prefix } = connection;
    const where = { connection: redis, prefix };
    this.mailbox = new Mailbox(connection, shard);
    this.queue = new bullmq.Queue(this.mailbox.queueName, {
      ...where,
      streams: { events: { maxLen: EVENTS_KEPT } },
    });
    this.events = new bullmq.QueueEvents(this.mailbox.queueName, where);
    this.events.on('completed', ({ jobId }) => this.send(this.collect(jobId)));
    this.events.on('failed', ({ jobId, failedReason }) => {
      const message = `A job in the queue ${this.queue.qualifiedName} failed: ${failedReason}`;
      this.take(jobId)?.reject(new NbnnError('CLUSTER_UNAVAILABLE', message));
    });
    // A lost connection is the cluster's to report, and only if it stays lost.
    this.queue.on('error', () => undefined);
    this.events.on('error', () => undefined);
  }

  /** Whether any job is unanswered. */
  get busy(): boolean {
    return this.pending.size > 0;
  }

  /** Resolves when results will be heard as they come. */
  async ready(): Promise<void> {
    await this.events.waitUntilReady();
  }

  /** Adds a job and waits for its reply. The signal withdraws it. */
  async submit(operation: string, order: Order, signal?: AbortSignal): Promise<Reply> {
    throwIfAborted(signal);
    const id = randomUUID();
    const encoded = encodeOrder(order);
    const withdraw = (): void =>
      this.take(id)?.reject(new NbnnError('ABORTED', 'The job was withdrawn'));
    const stopListening = onAbort(signal, withdraw);
    try {
      return await new Promise((resolve, reject) => {
        this.pending.set(id, { operation, encoded, resolve, reject });
        this.send(this.add(id));
      });
    } finally {
      stopListening();
    }
  }

  /** Reads each open job's state, for what no event told: Redis may have restarted meanwhile. */
  async reconcile(): Promise<void> {
    const ids = [...this.pending.keys()];
    await this.mailbox.renew(ids);
    for (const id of ids) {
      if (this.pending.get(id)?.adding || (await this.queue.getJobState(id)) !== 'unknown')
        continue;
      // It has finished or was lost: an append-only file can miss the last second of writes.
      await this.collect(id);
      this.send(this.add(id));
    }
  }

  /** Withdraws every open job. */
  rejectAll(error: Error): void {
    for (const id of [...this.pending.keys()]) this.take(id)?.reject(error);
  }

  async close(): Promise<void> {
    await Promise.all(this.background);
    await this.mailbox.renew();
    await Promise.allSettled([this.events.close(), this.queue.close()]);
  }

  /** Does not wait for a call. If it fails, `reconcile` repeats it, or its keys expire. */
  private send(call: Promise<unknown>): void {
    const settled: Promise<unknown> = call
      .catch(() => undefined)
      .then(() => this.background.delete(settled));
    this.background.add(settled);
  }

  private async add(id: string): Promise<void> {
    const job = this.pending.get(id);
    if (!job) return;
    job.adding = true;
    try {
      // The id makes adding idempotent.
      await Promise.all([
        this.mailbox.putOrder(id, job.encoded),
        this.queue.add(job.operation, {}, { jobId: id }),
      ]);
      await (this.pending.has(id) ? this.mailbox.renew([id]) : this.queue.remove(id));
    } catch (error) {
      this.take(id)?.reject(this.connection.explain(error));
    }
    job.adding = false;
  }

  private async collect(id: string): Promise<void> {
    const reply = this.pending.has(id) && (await this.mailbox.getReply(id));
    if (reply) this.take(id, true)?.resolve(reply);
  }

  private take(id: string, finished: boolean = false): Pending | undefined {
    const job = this.pending.get(id);
    if (!this.pending.delete(id)) return undefined;
    this.send(Promise.all([this.mailbox.discard(id), finished || this.queue.remove(id)]));
    return job;
  }
}
