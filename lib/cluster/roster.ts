import { randomUUID } from 'node:crypto';
import { NbnnError } from '../core/errors';
import type { Connection } from './connection';
import type { Holding } from './protocol';

/** A living worker. */
export interface Member extends Holding {
  /** Its file, host and process, for messages. */
  title: string;
}

const HEARTBEAT_MS = 500;
/** A worker that was killed, frozen or cut off leaves the roster after this long. */
const EXPIRY_MS = 3000;

/** Renews a worker's entry in the roster, the list of living workers, until it leaves. */
export function startHeartbeat(
  { redis, prefix, lease }: Connection,
  member: Member,
  onBeat: () => Promise<void>,
): { joined: Promise<unknown>; leave(): void } {
  const key = `${prefix}:worker:${randomUUID()}`;
  const list = `${prefix}:workers`;
  const beat = (): Promise<unknown> =>
    Promise.all([
      redis
        .multi()
        .set(key, JSON.stringify(member), 'PX', EXPIRY_MS)
        .sadd(list, key)
        .pexpire(list, lease)
        .exec(),
      onBeat(),
    ]);
  // A beat that fails is made good by the next one, and a key that stays behind expires.
  const timer = setInterval(() => {
    if (redis.status === 'ready') beat().catch(() => undefined);
  }, HEARTBEAT_MS);
  const leave = (): void => {
    clearInterval(timer);
    Promise.all([redis.del(key), redis.srem(list, key)]).catch(() => undefined);
  };
  return { joined: beat(), leave };
}

/** The workers that are alive now. */
export async function readRoster({ redis, prefix }: Connection): Promise<Member[]> {
  const keys = (await redis.smembers(`${prefix}:workers`)).sort();
  const entries = keys.length > 0 ? await redis.mget(keys) : [];
  const expired = keys.filter((_, at) => entries[at] === null);
  if (expired.length > 0) await redis.srem(`${prefix}:workers`, expired);
  return entries.flatMap((entry) => (entry === null ? [] : [JSON.parse(entry) as Member]));
}

/** The error for a worker that holds something other than what `others` hold. */
export function mismatch(member: Member, others: string): NbnnError {
  const message = `The worker with ${member.title} holds another ${member.kind} than ${others}`;
  return new NbnnError('CLUSTER_MISMATCH', `${message}: stop one, or give it another --name`);
}

/**
 * One worker for each shard, in order, or the error that says why the roster cannot serve.
 * With `expected`, the workers must hold the same files as those did.
 */
export function workersByShard(
  name: string,
  roster: readonly Member[],
  expected: readonly Member[] = [],
): Member[] | NbnnError {
  const first = expected[0] ?? roster[0];
  if (!first) {
    const message = `No worker is running in the cluster "${name}": start one with \`nbnn worker\``;
    return new NbnnError('CLUSTER_UNAVAILABLE', message);
  }
  const { count } = first.shard;
  const leaders = new Map(expected.map((member) => [member.shard.index, member]));
  for (const member of roster) {
    const leader = leaders.get(member.shard.index) ?? member;
    leaders.set(member.shard.index, leader);
    if (member.family !== first.family || member.shard.count !== count) {
      return mismatch(member, `the one with ${first.title}`);
    }
    if (member.digest !== leader.digest) return mismatch(member, `the one with ${leader.title}`);
  }
  const served = new Set(roster.map((member) => member.shard.index));
  const missing = Array.from({ length: count }, (_, at) => at).filter((at) => !served.has(at));
  if (missing.length > 0) {
    const part = count > 1 ? `shard ${missing.map((at) => at + 1).join(', ')} of ${count} of ` : '';
    const message = `No worker in the cluster "${name}" holds ${part}the ${first.kind}`;
    return new NbnnError('CLUSTER_UNAVAILABLE', message);
  }
  return [...leaders.values()].sort((a, b) => a.shard.index - b.shard.index);
}
