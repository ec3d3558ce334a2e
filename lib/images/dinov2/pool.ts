import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { messageOf, NbnnError } from '../../core/errors';
import type { Pixels } from '../types';

/** Each process holds a copy of the network. */
const MAX_PROCESSES = 16;
const IDLE_MS = 60_000;

// onnxruntime-node blocks the thread that calls it, and aborts the program if that thread is
// stopped meanwhile, as `process.exit` stops a worker. So it runs in processes of its own.
// They end with their parent, and leave the terminal's signals to it.
const CHILD_SOURCE = `
  let session;
  async function answer({ model, pixels: { data, width, height } }) {
    const { InferenceSession, Tensor } = require(process.argv[1]);
    session ??= await InferenceSession.create(model, { intraOpNumThreads: 1 });
    const pixels = new Tensor('uint8', data, [1, height, width, 3]);
    return { output: Object.values(await session.run({ pixels }))[0].data };
  }
  process.on('SIGINT', () => {}).on('SIGTERM', () => {}).on('message', async (request) => {
    process.send(await answer(request).catch((error) => ({ error: String(error) })), () => {});
  });
`;

type Reply = { output: Float32Array } | { error: string };

/** One process, which runs one image at a time. */
class Runner {
  readonly #child: ChildProcess;
  readonly #ended = new AbortController();
  #model: Uint8Array | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(runtime: string, model: Uint8Array) {
    this.#model = model;
    this.#child = fork(runtime, {
      execArgv: ['-e', CHILD_SOURCE],
      env: { ...process.env, ORT_DISABLE_TELEMETRY: '1' },
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.#child.on('error', (error) => this.#ended.abort(error));
    this.#child.on('exit', (code, signal) => this.#ended.abort(`it ended with ${signal ?? code}`));
  }

  get isAlive(): boolean {
    return this.#child.connected;
  }

  async run(pixels: Pixels): Promise<Float32Array> {
    clearTimeout(this.#idleTimer);
    this.#child.ref();
    try {
      this.#child.send({ model: this.#model, pixels });
      this.#model = undefined;
      const { signal } = this.#ended;
      const [reply] = (await once(this.#child, 'message', { signal })) as [Reply];
      if ('error' in reply) throw new Error(reply.error);
      this.#idleTimer = setTimeout(() => this.#stop(), IDLE_MS).unref();
      return reply.output;
    } catch (cause) {
      this.#stop();
      const reason = messageOf(this.#ended.signal.reason ?? cause);
      throw new NbnnError('INTERNAL', `ONNX Runtime failed: ${reason}`, { cause });
    } finally {
      // An idle process must not keep the program from ending.
      this.#child.unref();
      this.#child.channel?.unref();
    }
  }

  #stop(): void {
    if (this.isAlive) this.#child.disconnect();
  }
}

/** Runs a network on as many images as are waiting, up to one for each core. */
export class NetworkPool {
  #idle: Runner[] = [];
  readonly #waiting: (() => void)[] = [];
  readonly #most = Math.min(availableParallelism(), MAX_PROCESSES);
  #busy = 0;

  /** `runtime` is the path of onnxruntime-node. */
  constructor(
    private readonly runtime: string,
    private readonly model: Uint8Array,
  ) {}

  /** Waits until fewer than `threads` images are in the network. */
  async run(pixels: Pixels, threads: number = Infinity): Promise<Float32Array> {
    while (this.#busy >= Math.min(threads, this.#most)) {
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
    this.#busy++;
    try {
      this.#idle = this.#idle.filter(({ isAlive }) => isAlive);
      const runner = this.#idle.pop() ?? new Runner(this.runtime, this.model);
      const output = await runner.run(pixels);
      this.#idle.push(runner);
      return output;
    } finally {
      this.#busy--;
      for (const wake of this.#waiting.splice(0)) wake();
    }
  }
}
