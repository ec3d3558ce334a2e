// Builds the prebuilt addons, and checks each as far as a Debian machine for x64 can. It needs the
// packages qemu-user, libc6-arm64-cross, wine, wine64 and llvm, and micromamba.
//
//   test-platforms.ts           every platform below
//   test-platforms.ts NAME...   those platforms
import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Project, shell } from '../test/install/project';
import { checkMacosAddon } from './check-macos';
import { ROOT, run } from './run';
import { windowsNode, wine } from './wine';
import { buildFolder, prebuild } from './zig';

function buildTests(platform: string): string {
  run('cmake', ['--build', buildFolder(platform), '--target', 'nbnn_tests']);
  return join(buildFolder(platform), 'Release', 'nbnn_tests');
}

function emulate(qemu: string, cpus: string[], ...command: string[]): void {
  for (const cpu of cpus) {
    console.log(`The native tests on an emulated ${cpu}`);
    run(qemu, ['-cpu', cpu, ...command]);
  }
}

/** Installs the tarball outside the checkout, as npm would on that system. */
function inProject(os: string, work: (project: Project) => void): void {
  const project = new Project();
  try {
    const tarball = shell(`npm pack --ignore-scripts --pack-destination "${project.folder}"`, ROOT);
    project.run(`npm install --ignore-scripts --no-audit --no-fund --os=${os} ./${tarball}`);
    work(project);
  } finally {
    rmSync(project.folder, { recursive: true });
  }
}

// No image is classified: sharp needs bcryptprimitives.dll, which Wine 8 lacks.
function testWindows(platform: string): void {
  const node = windowsNode();
  console.log(wine(`${buildTests(platform)}.exe`, []));
  inProject('win32', ({ folder }) => {
    const report = wine(node, ['system.cjs'], folder);
    console.log(report);
    assert.match(report, /all passed$/);
    // As in Electron, Bun and single executables.
    cpSync(node, join(folder, 'renamed.exe'));
    assert.equal(wine('renamed.exe', ['search.cjs'], folder), 'far 1');
  });
}

const CHECKS: Record<string, (platform: string, addon: string) => void> = {
  'win32-x64': testWindows,
  'darwin-arm64': (_, addon) => checkMacosAddon(addon, true),
  'darwin-x64': (_, addon) => checkMacosAddon(addon, false),
  'linux-x64-glibc': (platform) => {
    const tests = buildTests(platform);
    run(tests, []);
    // It has no AVX.
    emulate('qemu-x86_64', ['Nehalem'], tests);
    inProject('linux', (project) => assert.match(project.run('node system.cjs'), /all passed$/));
  },
  // Only the second CPU has dot product.
  'linux-arm64-glibc': (platform) =>
    emulate(
      'qemu-aarch64',
      ['cortex-a72', 'neoverse-n1'],
      '-L',
      '/usr/aarch64-linux-gnu',
      buildTests(platform),
    ),
};

const wanted = process.argv.slice(2);
run('npm', ['run', '--silent', 'build:ts']);
for (const platform of wanted.length > 0 ? wanted : Object.keys(CHECKS)) {
  if (!CHECKS[platform])
    throw new Error(`${platform} is not one of ${Object.keys(CHECKS).join(', ')}`);
  CHECKS[platform](platform, prebuild(platform));
  console.log(`${platform} passed`);
}
