import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { familySync, MUSL } from 'detect-libc';
import type { Binding } from '../../binding';
import { messageOf, NbnnError } from '../core/errors';

/** The name of the folder in prebuilds/ that fits this process, such as `linux-x64-musl`. */
export function platformName(): string {
  const name = `${process.platform}-${process.arch}`;
  return process.platform === 'linux'
    ? `${name}-${familySync() === MUSL ? 'musl' : 'glibc'}`
    : name;
}

/** Finds and loads the compiled addon. `NBNN_ADDON` names another build, such as a sanitized one. */
export function loadAddon(): Binding {
  const load = createRequire(__filename);
  const root = packageRoot(load);
  const candidates = process.env.NBNN_ADDON ? [resolve(process.env.NBNN_ADDON)] : builtAddons(root);
  let cause: unknown;
  for (const path of candidates) {
    try {
      return load(path) as Binding;
    } catch (error) {
      cause ??= error;
    }
  }
  throw new NbnnError('ADDON_UNAVAILABLE', explain(root, cause), { cause });
}

/** A build made on this machine comes before a prebuilt one. */
function builtAddons(root: string | undefined): string[] {
  if (root === undefined) return [];
  const folders = ['build/Release', `prebuilds/${platformName()}`, 'prebuilds/local'];
  return folders.map((folder) => join(root, folder, 'nbnn.node')).filter(existsSync);
}

/** A bundler moves this file, and the package may still be installed beside the bundle. */
function packageRoot(load: NodeJS.Require): string | undefined {
  try {
    return dirname(load.resolve('nbnn/package.json'));
  } catch {
    return undefined;
  }
}

function explain(root: string | undefined, cause: unknown): string {
  if (process.env.NBNN_ADDON) return `Cannot load the addon of NBNN_ADDON: ${messageOf(cause)}`;
  if (root === undefined) {
    return (
      "Cannot find nbnn's native addon, which a bundler leaves behind. Keep nbnn out of the " +
      'bundle (with esbuild, --external:nbnn), and install it where the bundle runs'
    );
  }
  const problem = cause
    ? `nbnn's native addon does not load here: ${messageOf(cause)}`
    : `nbnn has no native addon for ${platformName()}`;
  return (
    `${problem}\nWith CMake and a C++20 compiler installed, this builds one:\n` +
    `  npx --yes cmake-js@8 build --directory "${root}"`
  );
}
