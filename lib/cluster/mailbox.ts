// BullMQ keeps a job until somebody removes it, and a copy of each result in its stream of events.
// So a job is only a name. Its request, and then its reply, lie under one key that expires.
import type { Connection } from './connection';
import { decode, encode } from './encoding';
import type { Order, Reply } from './protocol';

const REQUEST = Buffer.from('>');
const REPLY = Buffer.from('<');

/** The keys in which BullMQ keeps a queue. Its `stalled-check` is a timer, and expires by itself. */
const QUEUE_KEYS = ['meta', 'id', 'events', 'marker', 'wait', 'active', 'stalled'];

export function encodeOrder(order: Order): Buffer {
  return Buffer.concat([REQUEST, encode(order)]);
}

/** The contents of one shard's jobs. */
export class Mailbox {
  /** Each shard has its own queue, which all its workers share. */
  readonly queueName: string;

  constructor(
    private readonly connection: Connection,
    shard: number,
  ) {
    this.queueName = `shard-${shard + 1}`;
  }

  async putOrder(id: string, encoded: Buffer): Promise<void> {
    await this.connection.redis.set(this.#contentKey(id), encoded, 'PX', this.connection.lease);
  }

  /** Undefined if the job was withdrawn, or has been answered. */
  getOrder(id: string): Promise<Order | undefined> {
    return this.#get<Order>(id, REQUEST);
  }

  /** Writes nothing if the job was withdrawn meanwhile. */
  async putReply(id: string, reply: Reply): Promise<void> {
    const { redis, lease } = this.connection;
    await redis.set(this.#contentKey(id), Buffer.concat([REPLY, encode(reply)]), 'PX', lease, 'XX');
  }

  getReply(id: string): Promise<Reply | undefined> {
    return this.#get<Reply>(id, REPLY);
  }

  async discard(id: string): Promise<void> {
    await this.connection.redis.del(this.#contentKey(id));
  }

  /** Gives the queue and these jobs another lease. Once nobody does, Redis drops them. */
  async renew(ids: readonly string[] = []): Promise<void> {
    const { redis, lease } = this.connection;
    const keys = [...QUEUE_KEYS, ...ids].map((name) => this.#key(name));
    keys.push(...ids.map((id) => this.#contentKey(id)));
    await redis.pipeline(keys.map((key) => ['pexpire', key, lease])).exec();
  }

  async #get<Content>(id: string, mark: Buffer): Promise<Content | undefined> {
    const bytes = await this.connection.redis.getBuffer(this.#contentKey(id));
    return bytes?.[0] === mark[0] ? (decode(bytes.subarray(mark.length)) as Content) : undefined;
  }

  #key(name: string): string {
    return `${this.connection.prefix}:${this.queueName}:${name}`;
  }

  #contentKey(id: string): string {
    return this.#key(`${id}:content`);
  }
}
