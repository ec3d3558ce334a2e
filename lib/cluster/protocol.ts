import { deserialize, serialize } from 'node:v8';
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

/** The jobs that a worker takes, by name. Requests and answers are structured-clone values. */
export type Operations = Record<string, (request: never) => unknown>;

/** What a worker serves. */
export interface Service<Offered extends Operations = Operations> {
  holding: Holding;
  operations: Offered;
  dispose(): void;
}

/** A job's data. A worker whose file has another `digest` refuses it. */
export interface Order {
  digest: string;
  request: string;
}

/** An error as it travels: as a value, which keeps its code. */
export interface Failure {
  code: ErrorCode;
  message: string;
}

/** A job's result. */
export type Reply = { answer: string } | Failure;

/** Readies an error for the journey. */
export function failureOf(error: unknown): Failure {
  return { code: error instanceof NbnnError ? error.code : 'INTERNAL', message: messageOf(error) };
}

/** Each shard has its own queue, which all its workers share. */
export function queueName(shard: number): string {
  return `shard-${shard + 1}`;
}

/** A value as text that can stand in a job's JSON, typed arrays included. */
export function pack(value: unknown): string {
  return serialize(value).toString('base64');
}

/** The inverse of {@link pack}. */
export function unpack(text: string): unknown {
  return deserialize(Buffer.from(text, 'base64'));
}
