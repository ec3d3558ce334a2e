import { subtle } from 'node:crypto';
import { mkdir, readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileError, messageOf, NbnnError, throwIfAborted } from '../../core/errors';
import { writeAtomically } from '../../storage';

const FILE_NAME = 'model.safetensors';
const MEGABYTE = 1e6;

/** One version of a file on the Hugging Face hub. */
export interface Release {
  repository: string;
  revision: string;
  bytes: number;
  sha256: string;
}

/** The weights that Meta published. */
export const DINOV2_SMALL: Release = {
  repository: 'facebook/dinov2-small',
  revision: 'ed25f3a31f01632728cabb09d1542f84ab7b0056',
  bytes: 88_249_960,
  sha256: 'ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1',
};

/** The call that waits for the weights. */
export interface Caller {
  readonly signal?: AbortSignal;
  progress?(phase: string, done: number, total?: number): void;
}

/** The release's bytes: from the user's folder if one is named, else the cache, else the hub. */
export async function readWeights(release: Release, caller: Caller): Promise<Buffer> {
  const { NBNN_DINOV2: folder, NBNN_CACHE: cache } = process.env;
  if (folder) return readOwnCopy(release, join(folder, FILE_NAME));
  const path = join(cache || join(homedir(), '.cache', 'nbnn'), release.repository, FILE_NAME);
  const cached = await readIntact(release, path).catch(() => undefined);
  if (cached) return cached;

  await mkdir(dirname(path), { recursive: true }).catch((cause: unknown) => {
    const advice = 'Set NBNN_CACHE to a folder that can be written';
    throw new NbnnError('IO_ERROR', `Cannot keep ${path}: ${messageOf(cause)}. ${advice}`, {
      cause,
    });
  });
  const bytes = await download(release, caller);
  await writeAtomically(path, [bytes], caller.signal);
  return bytes;
}

async function readOwnCopy(release: Release, path: string): Promise<Buffer> {
  const advice = `NBNN_DINOV2 must name a folder that holds ${addressOf(release)}`;
  const bytes = await readIntact(release, path).catch((cause: unknown) => {
    const { code, message } = fileError('read', path, cause);
    throw new NbnnError(code, `${message}. ${advice}`, { cause });
  });
  if (bytes) return bytes;
  throw new NbnnError('DAMAGED_FILE', `${path} is damaged, or holds other weights. ${advice}`);
}

async function readIntact(release: Release, path: string): Promise<Buffer | undefined> {
  if ((await stat(path)).size !== release.bytes) return undefined;
  const bytes = await readFile(path);
  return (await isIntact(release, bytes)) ? bytes : undefined;
}

async function isIntact({ sha256 }: Release, bytes: Buffer<ArrayBuffer>): Promise<boolean> {
  return Buffer.from(await subtle.digest('SHA-256', bytes)).toString('hex') === sha256;
}

function addressOf({ repository, revision }: Release, hub = 'https://huggingface.co'): string {
  return `${hub.replace(/\/$/, '')}/${repository}/resolve/${revision}/${FILE_NAME}`;
}

async function download(release: Release, caller: Caller): Promise<Buffer> {
  const { signal } = caller;
  const mirror = process.env.HF_ENDPOINT || undefined;
  const bytes = Buffer.alloc(release.bytes);
  let filled = 0;
  const total = Math.ceil(release.bytes / MEGABYTE);
  const report = (): void =>
    caller.progress?.('downloading DINOv2, MB', Math.ceil(filled / MEGABYTE), total);
  try {
    report();
    const response = await fetch(addressOf(release, mirror), { signal });
    if (!response.ok) {
      await response.body?.cancel();
      throw new Error(`the server answered ${response.status}`);
    }
    for await (const chunk of response.body ?? []) {
      if (filled + chunk.length > bytes.length) throw new Error('it is longer than it should be');
      bytes.set(chunk, filled);
      filled += chunk.length;
      report();
    }
    if (!(await isIntact(release, bytes))) throw new Error('what arrived fails its checksum');
    return bytes;
  } catch (cause) {
    throwIfAborted(signal);
    // fetch says only "fetch failed", and keeps the reason in its cause.
    const reason = messageOf((cause as Error).cause ?? cause) || messageOf(cause);
    throw new NbnnError(
      'DOWNLOAD_FAILED',
      `Cannot download ${release.repository}${mirror ? ' from HF_ENDPOINT' : ''}: ${reason}. ` +
        `Check the network and try again, or save ${addressOf(release)} in a folder ` +
        'and set NBNN_DINOV2 to that folder',
      { cause },
    );
  }
}
