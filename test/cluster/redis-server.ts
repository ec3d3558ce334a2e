import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { findProgram } from '../report/find-program';

/** A loopback port that was free a moment ago, and is closed now. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Resolves once a process has printed a line that matches. */
export function untilPrinted(child: ChildProcess, pattern: RegExp): Promise<void> {
  return new Promise((resolve, reject) => {
    createInterface(child.stdout!).on('line', (line) => pattern.test(line) && resolve());
    child.once('exit', (status) =>
      reject(new Error(`${child.spawnargs.join(' ')}: exit ${status}`)),
    );
  });
}

export async function kill(child: ChildProcess, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && child.kill(signal))
    await once(child, 'exit');
}

/** A real Redis on a loopback port of its own, with an append-only file. */
export class RedisServer {
  url = '';
  #port = 0;
  #folder = '';
  #process?: ChildProcess;

  constructor(private readonly flags: string[] = []) {}

  /** Starts it, or starts it again on the same port and file. */
  async start(): Promise<void> {
    this.#port ||= await freePort();
    this.#folder ||= mkdtempSync(join(tmpdir(), 'nbnn-redis-'));
    this.url = `redis://127.0.0.1:${this.#port}`;
    const options = {
      bind: '127.0.0.1',
      port: this.#port,
      dir: this.#folder,
      appendonly: 'yes',
      save: '',
    };
    this.#process = spawn('redis-server', [
      ...Object.entries(options).flatMap(([name, value]) => [`--${name}`, `${value}`]),
      ...this.flags,
    ]);
    await untilPrinted(this.#process, /Ready to accept connections/);
  }

  async kill(): Promise<void> {
    if (this.#process) await kill(this.#process);
  }

  /** Kills it and deletes its file. */
  async remove(): Promise<void> {
    await this.kill();
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
    this.#folder = '';
  }
}

/** Call inside `describe`: runs a server for its tests, or skips them with a message. */
export function useRedis(): RedisServer {
  const server = new RedisServer();
  before(function () {
    if (findProgram('redis-server')) return server.start();
    console.log('\n  Skipping the cluster tests: redis-server is not on PATH.');
    this.skip();
  });
  after(() => server.remove());
  return server;
}
