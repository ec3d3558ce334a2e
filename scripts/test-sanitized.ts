// Runs the tests of the index and the fuzzers on an addon built with sanitizers. It needs Linux and g++.
// Usage: npm run test:sanitized [-- address | thread]
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { buildAddon, ROOT, run } from './run';

const BUILDS = {
  address: {
    sanitizers: 'address,undefined',
    runtime: 'libasan.so',
    // Node itself leaves memory unfreed at exit.
    options: { ASAN_OPTIONS: 'detect_leaks=0', UBSAN_OPTIONS: 'print_stacktrace=1' },
  },
  thread: {
    sanitizers: 'thread',
    runtime: 'libtsan.so',
    // Node is not instrumented, so its own atomics look like races.
    options: { TSAN_OPTIONS: 'halt_on_error=1 ignore_noninstrumented_modules=1' },
  },
};

const TESTS = [
  'test/search/conformance',
  'test/search/background.test.ts',
  'test/search/codes.test.ts',
  'test/search/metadata.test.ts',
  'test/storage/folder.test.ts',
  'test/storage/*.fuzz.test.ts',
];

function libraryPath(name: string): string {
  return execFileSync('g++', [`-print-file-name=${name}`], { encoding: 'utf8' }).trim();
}

const [only, ...mochaArguments] = process.argv.slice(2);
for (const [name, { sanitizers, runtime, options }] of Object.entries(BUILDS)) {
  if (only !== undefined && only !== name) continue;
  const addon = buildAddon(join(ROOT, `build-${name}`), { NBNN_SANITIZE: sanitizers });
  const variables = {
    ...options,
    NBNN_ADDON: addon,
    // The runtime intercepts exceptions, so it must find the C++ library when it starts.
    LD_PRELOAD: `${libraryPath(runtime)} ${libraryPath('libstdc++.so')}`,
  };
  run('env', [
    ...Object.entries(variables).map(([variable, value]) => `${variable}=${value}`),
    process.execPath,
    require.resolve('mocha/bin/mocha.js'),
    ...[...TESTS, '--timeout', '0'],
    ...mochaArguments,
  ]);
}
