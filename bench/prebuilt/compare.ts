// The prebuilt addon of this platform beside the local build, in alternating processes.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { platformName } from '../../lib/native/load';

const ROUNDS = Number(process.argv[2] ?? 5);
const ROOT = join(__dirname, '..', '..');

type Seconds = Record<string, number>;

function timeAddon(folder: string): Seconds {
  const env = { ...process.env, NBNN_ADDON: join(ROOT, folder, 'nbnn.node') };
  const args = ['--require', 'tsx/cjs', join(__dirname, 'workload.ts')];
  return JSON.parse(execFileSync(process.execPath, args, { env, encoding: 'utf8' })) as Seconds;
}

const rounds = Array.from({ length: ROUNDS }, () => ({
  local: timeAddon('build/Release'),
  prebuilt: timeAddon(`prebuilds/${platformName()}`),
}));

const rows = Object.keys(rounds[0].local).map((work) => {
  const [local, prebuilt] = (['local', 'prebuilt'] as const).map(
    (build) => 1000 * Math.min(...rounds.map((round) => round[build][work])),
  );
  const ratio = +(prebuilt / local).toFixed(2);
  return { work, 'local, ms': +local.toFixed(1), 'prebuilt, ms': +prebuilt.toFixed(1), ratio };
});
console.table(rows);
