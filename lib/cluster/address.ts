import { isIP } from 'node:net';
import type { RedisOptions } from 'ioredis';
import { NbnnError } from '../core/errors';

const ESCAPES = 'In a password, write % as %25, / as %2F, ? as %3F and # as %23';

/** No part of the address goes into the message, since any part may be a piece of the password. */
function refuse(fault: string): NbnnError {
  const form = 'an address such as redis://host:port or rediss://user:password@host:port/db';
  return new NbnnError('INVALID_ARGUMENT', `Expected ${form} for redis, but ${fault}`);
}

function decode(text: string): string | undefined {
  try {
    return decodeURIComponent(text) || undefined;
  } catch {
    throw refuse(`it has a % that starts no escape. ${ESCAPES}`);
  }
}

/** Reads a Redis URL. ioredis is never given the text: it reads `REDISS://` as plain text, for one. */
export function parseAddress(address: unknown): RedisOptions & { host: string; port: number } {
  const url = typeof address === 'string' && URL.canParse(address) && new URL(address);
  if (!url || !url.hostname || !['redis:', 'rediss:'].includes(url.protocol)) {
    throw refuse(`it is not such an address. ${ESCAPES}`);
  }
  const db = /^\/?(\d{0,9})\/?$/.exec(url.pathname)?.[1];
  const family = /^(?:\?family=([046]))?$/.exec(url.search);
  if (db === undefined || !family || url.hash) {
    throw refuse(`only a database's number and ?family= may follow the port. ${ESCAPES}`);
  }
  if (url.port === '0') throw refuse('its port is 0');
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return {
    host,
    port: Number(url.port || 6379),
    db: Number(db),
    family: Number(family[1] ?? 0),
    username: decode(url.username),
    password: decode(url.password),
    // Node sends the name, by which hosted services route, only when told to.
    tls: url.protocol === 'rediss:' ? { servername: isIP(host) ? undefined : host } : undefined,
  };
}
