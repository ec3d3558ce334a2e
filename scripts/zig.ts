// Zig as a cross compiler: it carries Clang, libc++, musl, MinGW, and the interfaces of macOS and of
// every version of glibc.
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildAddon, ROOT, run } from './run';

const VERSION = '0.16.0';

/** Zig's target for each folder of prebuilds/. */
export const TARGETS: Record<string, string> = {
  'linux-x64-glibc': 'x86_64-linux-gnu.2.28',
  'linux-x64-musl': 'x86_64-linux-musl',
  'linux-arm64-glibc': 'aarch64-linux-gnu.2.28',
  'linux-arm64-musl': 'aarch64-linux-musl',
  'darwin-arm64': 'aarch64-macos.11.0',
  'darwin-x64': 'x86_64-macos.11.0',
  'win32-x64': 'x86_64-windows-gnu',
};

const SYSTEMS: Record<string, Record<string, string>> = {
  linux: {
    CMAKE_SYSTEM_NAME: 'Linux',
    CMAKE_SHARED_LINKER_FLAGS: [
      // Otherwise `new` binds to Node's C++ library, whose exceptions this one cannot catch.
      '-Wl,-Bsymbolic',
      // A worker's end unloads the addon, but Zig's runtime leaves its destructors to run at exit.
      '-Wl,-z,nodelete',
    ].join(' '),
  },
  darwin: {
    CMAKE_SYSTEM_NAME: 'Darwin',
    CMAKE_SHARED_LINKER_FLAGS: [
      // Node-API's functions are found in the program that loads the addon.
      '-Wl,-undefined,dynamic_lookup',
      // On macOS, Zig's -s leaves the names of local symbols.
      '-Wl,-dead_strip -Wl,-x',
      '-fvisibility=hidden -fvisibility-global-new-delete=force-hidden',
      `"${join(ROOT, 'scripts', 'macos-allocation.cc')}"`,
    ].join(' '),
    // Otherwise the addon holds the path of the folder in which it was built.
    CMAKE_BUILD_WITH_INSTALL_NAME_DIR: 'ON',
    CMAKE_INSTALL_NAME_DIR: '@rpath',
    // CMake insists on this tool, and only `cmake --install` would run it.
    CMAKE_INSTALL_NAME_TOOL: 'false',
  },
  win32: { CMAKE_SYSTEM_NAME: 'Windows' },
};

// Zig turns -O3 into -O2 and keeps frame pointers. Clang inlines less than GCC does, and rewrites
// conditional moves as branches, which heaps and selections cannot predict.
const SPEED_FLAGS = [
  '-Xclang -O3',
  '-mllvm -inline-threshold=600',
  '-mllvm -x86-cmov-converter=false',
];
// They follow the flags above and override them, since a tarball holds the code seven times.
const SIZE_FLAGS = '-Xclang -Os -mllvm -inline-threshold=50';
// Apple's ABI demands frame pointers.
const NO_FRAME_POINTERS = '-Xclang -mframe-pointer=none';
// A thread's whole stack is 128 KiB under musl, and 512 KiB on macOS.
const WARNING_FLAGS = '-Wno-nullability-completeness -Wframe-larger-than=32768';

function installZig(): string {
  const folder = join(ROOT, 'build-prebuilds', `zig-${VERSION}`);
  const zig = join(folder, 'ziglang', 'zig');
  if (!existsSync(zig)) {
    run('python3', ['-m', 'pip', 'install', '--quiet', '--target', folder, `ziglang==${VERSION}`]);
  }
  return zig;
}

/** Where the addon of a platform such as `linux-arm64-musl` is built. */
export function buildFolder(platform: string): string {
  return join(ROOT, 'build-prebuilds', platform);
}

function crossBuild(platform: string): string {
  const target = TARGETS[platform];
  if (!target) throw new Error(`${platform} is not one of ${Object.keys(TARGETS).join(', ')}`);
  const [system] = platform.split('-');
  const zig = installZig();
  const folder = buildFolder(platform);
  mkdirSync(folder, { recursive: true });
  // CMake wants each tool as one program.
  const tool = (name: string, args = ''): string => {
    const path = join(folder, `zig-${VERSION}-${name}`);
    if (!existsSync(path)) {
      writeFileSync(path, `#!/bin/sh\nexec "${zig}" ${name} ${args} "$@"\n`, { mode: 0o755 });
    }
    return path;
  };
  const flags = [...SPEED_FLAGS, ...(system === 'darwin' ? [] : [NO_FRAME_POINTERS])];
  return buildAddon(folder, {
    ...SYSTEMS[system],
    CMAKE_SYSTEM_PROCESSOR: target.split('-')[0],
    // With -O3 and -fPIC on every call, CMake's probes and the addon share one build of the runtime.
    CMAKE_CXX_COMPILER: tool('c++', `-target ${target} -O3 -fPIC -g0 -s ${WARNING_FLAGS}`),
    CMAKE_CXX_FLAGS_RELEASE: ['-O3', '-DNDEBUG', ...flags].join(' '),
    NBNN_SIZE_FLAGS: SIZE_FLAGS,
    CMAKE_AR: tool('ar'),
    CMAKE_RANLIB: tool('ranlib'),
    // CMake counts a library of Windows among the programs.
    CMAKE_RUNTIME_OUTPUT_DIRECTORY: join(folder, 'Release'),
  });
}

/** Builds the addon of a platform into prebuilds/, and returns its path there. */
export function prebuild(platform: string): string {
  console.error(`Building the addon for ${platform}`);
  const path = join(ROOT, 'prebuilds', platform, 'nbnn.node');
  cpSync(crossBuild(platform), path);
  return path;
}
