// Runs the native tests on emulated CPUs. On Debian for x64, it needs qemu-user and
// g++-aarch64-linux-gnu.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { buildAddon, ROOT, run } from './run';

function buildTests(folder: string): string {
  run('cmake', ['--build', folder, '--target', 'nbnn_tests', '-j', String(availableParallelism())]);
  return join(folder, 'nbnn_tests');
}

function testX64(): void {
  const folder = join(ROOT, 'build');
  buildAddon(folder);
  const tests = buildTests(folder);
  console.log('x64 without AVX (Nehalem)');
  run('qemu-x86_64', ['-cpu', 'Nehalem', tests]);
}

function testArm64(): void {
  const folder = join(ROOT, 'build-arm64');
  const variables = [
    'CMAKE_BUILD_TYPE=Release',
    'CMAKE_SYSTEM_NAME=Linux',
    'CMAKE_SYSTEM_PROCESSOR=aarch64',
    'CMAKE_CXX_COMPILER=aarch64-linux-gnu-g++',
    'CMAKE_EXE_LINKER_FLAGS=-static',
  ];
  run('cmake', ['-B', folder, ...variables.map((variable) => `-D${variable}`)]);
  const tests = buildTests(folder);
  console.log('arm64 without the dot-product extension (Cortex-A72)');
  run('qemu-aarch64', ['-cpu', 'cortex-a72', tests]);
  console.log('arm64 with it (Neoverse N1)');
  run('qemu-aarch64', ['-cpu', 'neoverse-n1', tests]);
}

testX64();
testArm64();
