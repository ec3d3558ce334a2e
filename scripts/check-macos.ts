// What can be known of a macOS addon without a Mac. It needs LLVM's llvm-objdump and llvm-nm.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';

const NODE_API = readFileSync(require.resolve('node-api-headers/def/node_api.def'), 'utf8').split(
  /\s+/,
);

/** Apple silicon loads only code whose pages match the SHA-256 hashes of its signature. */
function checkSignature(file: Buffer, start: number): void {
  const EMBEDDED_SIGNATURE = 0xfade0cc0;
  const CODE_DIRECTORY = 0xfade0c02;
  assert.equal(file.readUInt32BE(start), EMBEDDED_SIGNATURE);
  const directory = file.subarray(start + file.readUInt32BE(start + 16));
  assert.equal(directory.readUInt32BE(0), CODE_DIRECTORY);
  const [hashes, pages, limit] = [16, 28, 32].map((field) => directory.readUInt32BE(field));
  const pageBytes = 2 ** directory[39];
  assert.deepEqual([limit, pages], [start, Math.ceil(start / pageBytes)]);
  for (let page = 0; page < pages; page++) {
    const bytes = file.subarray(page * pageBytes, Math.min(limit, (page + 1) * pageBytes));
    const hash = directory.subarray(hashes + 32 * page, hashes + 32 * (page + 1));
    assert.ok(createHash('sha256').update(bytes).digest().equals(hash), `page ${page} is unsigned`);
  }
}

export function checkMacosAddon(path: string, isArm: boolean): void {
  const read = (tool: string, ...flags: string[]): string =>
    execFileSync(tool, [...flags, path], { encoding: 'utf8' });
  const all = (text: string, pattern: RegExp): string[] =>
    Array.from(text.matchAll(pattern), (match) => match[1]);

  const headers = read('llvm-objdump', '--macho', '--private-headers');
  assert.match(headers, isArm ? /MH_MAGIC_64 +ARM64/ : /MH_MAGIC_64 +X86_64/);
  assert.deepEqual(all(headers, /minos (\S+)/g), ['11.0']);
  assert.deepEqual(all(headers, /LC_LOAD_DYLIB\n.*\n +name (\S+)/g), [
    '/usr/lib/libSystem.B.dylib',
  ]);
  const places = all(headers, /(?:vmaddr|fileoff) (\w+)/g).map(Number);
  assert.ok(places.length > 0 && places.every((place) => place % (isArm ? 16384 : 4096) === 0));
  if (isArm) {
    const [start] = all(headers, /LC_CODE_SIGNATURE\n.*\n +dataoff (\d+)/g);
    checkSignature(readFileSync(path), Number(start));
  }

  // The loader would merge an exported C++ symbol with that of the system's own C++ library.
  const exported = all(read('llvm-objdump', '--macho', '--exports-trie'), /^0x\w+ +_(\S+)/gm);
  assert.ok(exported.includes('napi_register_module_v1'));
  assert.deepEqual(
    exported.filter((name) => /^(_Z|__cxa|__gxx)/.test(name)),
    [],
  );

  const merged = all(read('llvm-objdump', '--macho', '--weak-bind'), /^__DATA.* (\S+)$/gm);
  assert.deepEqual(
    merged.filter((name) => !name.includes('nbnn')),
    [],
  );

  // The linker lets any missing symbol pass, since it must leave Node-API's to the loader.
  const imported = read('llvm-nm', '-m', '--undefined-only').trim().split('\n');
  const unbound = imported.filter((line) => !line.endsWith('(from libSystem)'));
  assert.ok(unbound.length > 0);
  assert.deepEqual(
    unbound.filter((line) => !NODE_API.includes(all(line, / _(\S+)/g)[0])),
    [],
  );
}
