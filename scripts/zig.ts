// Zig as a cross compiler: it carries Clang, libc++, musl and every version of glibc's interface.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, run } from './run';

const VERSION = '0.16.0';

// Zig turns -O3 into -O2 and keeps frame pointers. Clang inlines less than GCC does, and rewrites
// conditional moves as branches, which heaps and selections cannot predict.
const SPEED_FLAGS = [
  '-Xclang -O3',
  '-Xclang -mframe-pointer=none',
  '-mllvm -inline-threshold=600',
  '-mllvm -x86-cmov-converter=false',
];

function installZig(): string {
  const folder = join(ROOT, 'build-prebuilds', `zig-${VERSION}`);
  const zig = join(folder, 'ziglang', 'zig');
  if (!existsSync(zig)) {
    run('python3', ['-m', 'pip', 'install', '--quiet', '--target', folder, `ziglang==${VERSION}`]);
  }
  return zig;
}

/** The CMake variables that build for a Linux target such as `aarch64-linux-musl`. */
export function zigToolchain(target: string, folder: string): Record<string, string> {
  const zig = installZig();
  mkdirSync(folder, { recursive: true });
  // CMake wants each tool as one program.
  const tool = (name: string, args: string): string => {
    const path = join(folder, `zig-${VERSION}-${name}`);
    if (!existsSync(path)) {
      writeFileSync(path, `#!/bin/sh\nexec "${zig}" ${name} ${args} "$@"\n`, { mode: 0o755 });
    }
    return path;
  };
  return {
    CMAKE_SYSTEM_NAME: 'Linux',
    CMAKE_SYSTEM_PROCESSOR: target.split('-')[0],
    CMAKE_CXX_COMPILER: tool('c++', `-target ${target} -g0 -s -Wno-nullability-completeness`),
    CMAKE_CXX_FLAGS_RELEASE: ['-O3', '-DNDEBUG', ...SPEED_FLAGS].join(' '),
    // Otherwise `new` binds to Node's C++ library, whose exceptions this one cannot catch.
    CMAKE_SHARED_LINKER_FLAGS: '-Wl,-Bsymbolic',
    CMAKE_AR: tool('ar', ''),
    CMAKE_RANLIB: tool('ranlib', ''),
  };
}
