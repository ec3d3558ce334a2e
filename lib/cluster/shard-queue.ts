import { randomUUID } from 'node:crypto';
import type { Queue, QueueEvents } from 'bullmq';
import { onAbort } from '../core/abort';
import { messageOf, NbnnError, throwIfAborted } from '../core/errors';
import type { Connection } from './connection';
import { type Order, queueName, type Reply } from './protocol';

interface Pending {
  operation: string;
  order: Order;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
}

/** Finished jobs are removed when read. This clears what a killed caller left behind. */
const LEFTOVERS = { age: 600 };
/** Events carry whole results, so a long history would fill Redis. */
const EVENTS_KEPT = 100;

/** One shard's BullMQ queue, with a promise for each job. A job settles once, however often it ran. */
export class ShardQueue {
  private readonly queue: Queue<Order, Reply>;
  private readonly events: QueueEvents;
  private readonly pending = new Map<string, Pending>();

  constructor({ bullmq, redis, prefix }: Connection, shard: number) {
    const where = { connection: redis, prefix };
    this.queue = new bullmq.Queue(queueName(shard), {
      ...where,
      streams: { events: { maxLen: EVENTS_KEPT } },
      defaultJobOptions: { removeOnComplete: LEFTOVERS, removeOnFail: LEFTOVERS },
    });
    this.events = new bullmq.QueueEvents(queueName(shard), where);
    this.events.on('completed', ({ jobId, returnvalue }) => {
      this.take(jobId)?.resolve(returnvalue as unknown as Reply);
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
    const withdraw = (): void =>
      this.take(id)?.reject(new NbnnError('ABORTED', 'The job was withdrawn'));
    const stopListening = onAbort(signal, withdraw);
    try {
      return await new Promise((resolve, reject) => {
        this.pending.set(id, { operation, order, resolve, reject });
        this.add(id);
      });
    } finally {
      stopListening();
    }
  }

  /** Reads each open job's state, for what no event told: Redis may have restarted meanwhile. */
  async reconcile(): Promise<void> {
    for (const id of [...this.pending.keys()]) {
      const state = await this.queue.getJobState(id);
      // An append-only file can miss the last second of writes. The id makes adding idempotent.
      if (state === 'unknown') this.add(id);
      if (state !== 'completed' && state !== 'failed') continue;
      const job = await this.queue.getJob(id);
      if (job && state === 'completed') this.take(id)?.resolve(job.returnvalue);
      else if (job) this.fail(id, job.failedReason);
    }
  }

  /** Withdraws every open job. */
  rejectAll(error: Error): void {
    for (const id of [...this.pending.keys()]) this.take(id)?.reject(error);
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.events.close(), this.queue.close()]);
  }

  private add(id: string): void {
    const job = this.pending.get(id);
    if (!job) return;
    this.queue.add(job.operation, job.order, { jobId: id }).catch((error: unknown) => {
      this.fail(id, messageOf(error));
    });
  }

  private fail(id: string, reason: string): void {
    const message = `A job in the queue ${this.queue.qualifiedName} failed: ${reason}`;
    this.take(id)?.reject(new NbnnError('CLUSTER_UNAVAILABLE', message));
  }

  private take(id: string): Pending | undefined {
    const job = this.pending.get(id);
    if (this.pending.delete(id)) this.queue.remove(id).catch(() => undefined);
    return job;
  }
}
