import * as fs from 'node:fs';
import { promisify } from 'node:util';

type Outcome<T> = T | Promise<T>;

/** The file system for Steps: one routine serves both the synchronous call and the other. */
export interface FileCalls {
  realpath(path: string): Outcome<string>;
  stat(path: string): Outcome<fs.Stats>;
  open(path: string, flags: string, mode?: number): Outcome<number>;
  fstat(file: number): Outcome<fs.Stats>;
  fchmod(file: number, mode: number): Outcome<void>;
  /** Returns how many bytes it read. */
  read(
    file: number,
    target: Uint8Array,
    offset: number,
    length: number,
    position: number,
  ): Outcome<number>;
  /** Writes all of the bytes, at the file's position. */
  append(file: number, bytes: Uint8Array): Outcome<void>;
  fsync(file: number): Outcome<void>;
  close(file: number): Outcome<void>;
  rename(from: string, to: string): Outcome<void>;
  unlink(path: string): Outcome<void>;
}

export const SYNC_CALLS: FileCalls = {
  realpath: fs.realpathSync,
  stat: fs.statSync,
  open: fs.openSync,
  fstat: fs.fstatSync,
  fchmod: fs.fchmodSync,
  read: fs.readSync,
  append: fs.writeFileSync,
  fsync: fs.fsyncSync,
  close: fs.closeSync,
  rename: fs.renameSync,
  unlink: fs.unlinkSync,
};

const read = promisify(fs.read);

export const ASYNC_CALLS: FileCalls = {
  realpath: promisify(fs.realpath),
  stat: promisify(fs.stat),
  open: promisify(fs.open),
  fstat: promisify(fs.fstat),
  fchmod: promisify(fs.fchmod),
  read: async (...parts) => (await read(...parts)).bytesRead,
  append: promisify(fs.writeFile),
  fsync: promisify(fs.fsync),
  close: promisify(fs.close),
  rename: promisify(fs.rename),
  unlink: promisify(fs.unlink),
};
