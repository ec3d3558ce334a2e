import { stat } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Model } from '../classify/model';
import { fileError, NbnnError } from '../core/errors';
import { CALL } from './call';
import { type OpenFlags, readModel } from './data';
import { interruption as signal } from './interrupt';
import type * as Lock from './lock-library';
import { note } from './output';

/** The lock of a killed command is taken over after this long. */
const STALE_MS = 15_000;
const RETRY_MS = 200;

/**
 * Loads a model, changes it, and replaces its file. Commands that change one model take turns.
 * The model is disposed when this resolves, so `change` returns what is wanted of it.
 */
export async function changeModel<Result>(
  path: string,
  flags: OpenFlags,
  change: (model: Model) => Promise<Result>,
): Promise<Result> {
  const release = await waitForLock(path);
  try {
    const before = await versionOf(path);
    // Windows cannot replace a file that is mapped.
    using model = await readModel(path, { ...flags, mmap: false });
    const result = await change(model);
    // A command that was suspended loses its lock, and `nbnn train` takes none.
    if ((await versionOf(path)) !== before) {
      throw new NbnnError(
        'BUSY',
        `${path} was replaced meanwhile, so it is left as it is. Run the command again`,
      );
    }
    await model.save(path, CALL);
    return result;
  } finally {
    await release().catch(() => undefined);
  }
}

async function versionOf(path: string): Promise<string> {
  const { ino, mtimeMs, size } = await stat(path);
  return `${ino} ${mtimeMs} ${size}`;
}

async function waitForLock(path: string): Promise<() => Promise<void>> {
  // It installs signal handlers as it loads, which the other commands can do without.
  const { lock } = createRequire(__filename)('./lock-library') as typeof Lock;
  for (let tries = 0; ; tries++) {
    try {
      return await lock(path, { stale: STALE_MS, update: 1000, onCompromised: () => undefined });
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code !== 'ELOCKED')
        throw fileError('change', path, cause);
    }
    if (tries === 0) note(`Waiting for another command that is changing ${path}`);
    await sleep(RETRY_MS, undefined, { signal });
  }
}
