// Builds addons into prebuilds/, from where `npm pack` takes them.
//
//   prebuilds.ts           every Linux platform, from any Linux or macOS machine
//   prebuilds.ts NAME...   those platforms; macOS and Windows only on themselves
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { platformName } from '../lib/native/load';
import { buildAddon, ROOT } from './run';
import { zigToolchain } from './zig';

const ZIG_TARGETS = new Map([
  ['linux-x64-glibc', 'x86_64-linux-gnu.2.28'],
  ['linux-x64-musl', 'x86_64-linux-musl'],
  ['linux-arm64-glibc', 'aarch64-linux-gnu.2.28'],
  ['linux-arm64-musl', 'aarch64-linux-musl'],
]);

function build(platform: string): string {
  const folder = join(ROOT, 'build-prebuilds', platform);
  const target = ZIG_TARGETS.get(platform);
  if (target) return buildAddon(folder, zigToolchain(target, folder));
  if (platform === platformName()) return buildAddon(folder);
  const valid = new Set([...ZIG_TARGETS.keys(), platformName()]);
  throw new Error(`This machine cannot build ${platform}, only ${[...valid].join(', ')}`);
}

const wanted = process.argv.slice(2);
for (const platform of wanted.length > 0 ? wanted : ZIG_TARGETS.keys()) {
  console.error(`Building the addon for ${platform}`);
  cpSync(build(platform), join(ROOT, 'prebuilds', platform, 'nbnn.node'));
}
