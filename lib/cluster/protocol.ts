import type { Shard } from '../classify/types';
import { type ErrorCode, messageOf, NbnnError } from '../core/errors';

/** What a worker holds, as it tells the cluster. */
export interface Holding {
  kind: 'model' | 'index';
  /** A whole index or model is shard 0 of 1. */
  shard: Shard;
  /** Equal for the shards of one whole. */
  family: string;
  /** Equal for copies of one file. */
  digest: string;
}

/** The jobs that a worker takes, by name. Requests and answers are plain data. */
export type Operations = Record<string, (request: never) => unknown>;

/** What a worker serves. */
export interface Service<Offered extends Operations = Operations> {
  holding: Holding;
  operations: Offered;
  dispose(): void;
}

/** What a job asks. A worker whose file has another `digest` refuses it. */
export interface Order {
  digest: string;
  request: unknown;
}

/** An error as plain data, since BullMQ would keep only its message. */
export interface Failure {
  code: ErrorCode;
  message: string;
}

/** A job's result. */
export type Reply = { answer: unknown } | Failure;

/** The code and message of any error. */
export function failureOf(error: unknown): Failure {
  return { code: error instanceof NbnnError ? error.code : 'INTERNAL', message: messageOf(error) };
}
