// A disk that keeps what was synced, and any part of what was not.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import type { Random } from '../../../lib/core/random';
import { runScript } from '../../search/support/process';

const KINDS = ['create', 'write', 'resize', 'sync', 'syncFolder', 'rename', 'remove'];
const SECTOR = 512;

export interface Event {
  kind: string;
  inode: number;
  number: number;
  bytes: Buffer;
}

export function buildTracer(folder: string): string {
  const library = join(folder, 'trace.so');
  execFileSync('c++', ['-shared', '-fPIC', join(__dirname, 'trace.cc'), '-o', library, '-ldl']);
  return library;
}

/**
 * Runs `code` with the variables `folder`, `fault` (see trace.cc) and `report(number)`, which puts an
 * event among those of the files.
 */
export function trace(tracer: string, scratch: string, code: string) {
  const [folder, path, fault] = ['traced', 'trace', 'fault'].map((name) =>
    join(fs.realpathSync(scratch), name),
  );
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path, '');
  const prelude = `const fs = require('node:fs');
    const [folder, fault] = [process.env.TRACED, process.env.FAULT];
    const reports = [];
    const report = (number) => reports.push([fs.statSync(process.env.TRACE).size, number]);
    process.on('exit', () => fs.writeFileSync(fault + '.reports', JSON.stringify(reports)));`;
  const variables = `LD_PRELOAD="${tracer}" TRACED="${folder}" TRACE="${path}" FAULT="${fault}"`;
  const output = runScript(prelude + code, `export ${variables}`);

  const reports: number[][] = JSON.parse(fs.readFileSync(`${fault}.reports`, 'utf8'));
  const all = fs.readFileSync(path);
  const events: Event[] = [];
  for (let at = 0; at < all.length;) {
    const [kind, inode, number, length] = [0, 8, 16, 24].map((offset) =>
      Number(all.readBigUInt64LE(at + offset)),
    );
    events.push({
      kind: KINDS[kind],
      inode,
      number,
      bytes: all.subarray(at + 32, at + 32 + length),
    });
    at += 32 + length;
    while (reports.length > 0 && reports[0][0] <= at) {
      events.push({
        kind: 'report',
        inode: 0,
        number: reports.shift()![1],
        bytes: Buffer.alloc(0),
      });
    }
  }
  return { events, output, folder };
}

function resized(bytes: Buffer, length: number) {
  return length === bytes.length ? bytes : Buffer.concat([bytes], length);
}

class File {
  #synced: Buffer = Buffer.alloc(0);
  readonly pending: Event[] = [];

  sync() {
    this.#synced = this.content(() => true, this.#synced);
    this.pending.length = 0;
  }

  /** Each sector of a write, and each change of length, is kept or lost by itself. */
  content(isKept: () => boolean, bytes: Buffer = Buffer.from(this.#synced)) {
    for (const { kind, number, bytes: written } of this.pending) {
      const end = number + written.length;
      if ((kind === 'resize' || end > bytes.length) && isKept()) bytes = resized(bytes, end);
      for (let at = number; at < Math.min(end, bytes.length);) {
        const next = Math.min(end, at - (at % SECTOR) + SECTOR);
        if (isKept()) written.copy(bytes, at, at - number, next - number);
        at = next;
      }
    }
    return bytes;
  }
}

type Names = Map<string, File>;

export class Disk {
  readonly #files = new Map<number, File>();
  readonly #current: Names = new Map();
  #synced: Names = new Map();
  #pending: ((names: Names) => void)[] = [];

  apply(event: Event) {
    const { kind, inode, bytes } = event;
    if (kind === 'write' || kind === 'resize') this.#files.get(inode)!.pending.push(event);
    if (kind === 'sync') this.#files.get(inode)!.sync();
    if (kind === 'syncFolder') [this.#synced, this.#pending] = [new Map(this.#current), []];
    if (kind === 'create') {
      const file = new File();
      this.#files.set(inode, file);
      this.#changeNames((names) => names.set(`${bytes}`, file));
    }
    if (kind === 'remove') this.#changeNames((names) => names.delete(`${bytes}`));
    if (kind === 'rename') {
      const [from, to] = `${bytes}`.split('/');
      const file = this.#current.get(from)!;
      this.#changeNames((names) => names.set(to, file).delete(from));
    }
  }

  /** Writes what a power cut leaves, if each change that was not synced has this chance to stay. */
  cut(folder: string, chance: number, random: Random) {
    const isKept = () => random.next() < chance;
    const names = new Map(this.#synced);
    for (const change of this.#pending) if (isKept()) change(names);
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(folder);
    for (const [name, file] of names) fs.writeFileSync(join(folder, name), file.content(isKept));
  }

  #changeNames(change: (names: Names) => void) {
    change(this.#current);
    this.#pending.push(change);
  }
}
