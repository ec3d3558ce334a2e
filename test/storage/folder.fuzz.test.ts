// Damage gives DAMAGED_FILE, and never a shorter or a different index.
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { NbnnError } from '../../lib/core/errors';
import { Random } from '../../lib/core/random';
import { native } from '../../lib/native';
import { VectorIndex } from '../../lib/search';
import { PAGE_BYTES } from '../../lib/storage/header';
import { refuses } from '../search/support/model';
import { type Files, leftOpen, logOf, recordsIn, writeFiles } from './support/folders';
import { History } from './support/history';
import workload from './support/workload.cjs';

const RUNS = Number(process.env.NBNN_FUZZ_RUNS ?? 1000) / 5;
const MANIFEST = 'nbnn.manifest';

describe('a damaged folder', function () {
  this.timeout(0);
  let [folder, log, steps, good] = ['', '', 0, new Map() as Files];
  let starts: number[];
  const history = new History();
  before(async () => {
    folder = fs.mkdtempSync(join(tmpdir(), 'nbnn-'));
    ({ files: good, steps } = await leftOpen(folder));
    starts = recordsIn(good.get((log = logOf(good)))!);
    expect(starts).length.above(4);
  });
  after(() => fs.rmSync(folder, { recursive: true }));

  function openWith(name: string, bytes?: Buffer, options: object = { dimensions: 256 }) {
    const files = new Map(good);
    if (bytes) files.set(name, bytes);
    else files.delete(name);
    writeFiles(folder, files);
    return VectorIndex.open<string>(folder, options);
  }

  /** The log as it is before the sync of its last record has returned. */
  function beforeLastSync() {
    const bytes = Buffer.from(good.get(log)!);
    bytes.writeBigUInt64LE(BigInt(starts.at(-2)!));
    bytes.writeBigUInt64LE(checksumAt(starts.at(-2)!, Buffer.alloc(0)), 8);
    return bytes;
  }

  function checksumAt(offset: number, bytes: Buffer) {
    return native().checksum(bytes, Number(/\d+/.exec(log)) * 2 ** 32 + offset);
  }

  it('opens without a torn last record, and takes new writes', async () => {
    const [start, end] = starts.slice(-2);
    const places = [start, start + 1, start + 8, start + 16, start + 17, end - 30];
    const torn = places.flatMap((at) => [
      beforeLastSync().subarray(0, at),
      beforeLastSync().fill(0, at),
      beforeLastSync().fill(0xee, at, at + 4),
    ]);
    for (const bytes of torn) {
      using index = await openWith(log, bytes);
      expect(history.check(index)).to.equal(steps - 1);
      await workload.write(index, steps - 1);
      using reader = await VectorIndex.open<string>(folder, { readOnly: true });
      expect(history.check(reader)).to.equal(steps);
    }
  });

  it('takes from a reader the last record, if the writer took it back', async () => {
    using reader = await openWith(log, beforeLastSync(), { readOnly: true });
    expect(history.check(reader)).to.equal(steps);
    fs.truncateSync(join(folder, log), starts.at(-2));
    await reader.refresh();
    expect(history.check(reader)).to.equal(steps - 1);
  });

  it('is refused, and left as it is, if a file is missing, emptied or cut short', async () => {
    expect([...good.keys()].filter((name) => name.endsWith('.data'))).not.to.be.empty;
    for (const [name, bytes] of good) {
      if (name === 'nbnn.lock') continue;
      const lengths = name === log ? [5, ...starts.slice(0, -1), starts.at(-1)! - 1] : [5, 5000];
      for (const length of [undefined, 0, ...lengths]) {
        const left = length === undefined ? undefined : bytes.subarray(0, length);
        await refuses(() => openWith(name, left), 'DAMAGED_FILE');
        await refuses(() => VectorIndex.open(folder, { readOnly: true }), 'DAMAGED_FILE');
        expect(fs.readdirSync(folder)).to.have.length(good.size - (left ? 0 : 1));
        if (left) expect(fs.readFileSync(join(folder, name)).equals(left)).to.equal(true);
      }
    }
  });

  it('is not taken for a new one when a small index has lost its manifest', async () => {
    writeFiles(folder, new Map());
    const index = await VectorIndex.open(folder, { dimensions: 1 });
    await index.add([1]);
    await index.close();
    fs.rmSync(join(folder, MANIFEST));
    await refuses(() => VectorIndex.open(folder, { dimensions: 1 }), 'DAMAGED_FILE', /manifest/);
  });

  it('is refused if any bytes of any file are changed', async () => {
    const random = new Random(3);
    const names = [...good.keys()].filter((name) => name !== 'nbnn.lock').concat(log, log);
    for (let run = 0; run < RUNS / 2; run++) {
      const name = names[random.below(names.length)];
      const bytes = Buffer.from(good.get(name)!);
      const used = name === log ? starts.at(-1)! : bytes.length;
      const at = run % 4 === 0 ? 12 + random.below(28) : 12 + random.below(used - 12);
      // A lost sector reads as zeros.
      if (run % 3 === 0) bytes.fill(0, at, Math.min(bytes.length, at + 4096));
      if (bytes.equals(good.get(name)!)) bytes[at] ^= 1 << random.below(8);
      // Data files are verified as they are used, and compacting uses all of them.
      const useAll = async () => {
        using index = await openWith(name, bytes);
        expect(history.check(index)).to.equal(steps);
        await index.compact();
      };
      const error = await useAll().catch((thrown) => thrown);
      // The damage may lie in the bytes of a removed vector.
      if (error || !name.endsWith('.data'))
        await refuses(() => Promise.reject(error), 'DAMAGED_FILE');
    }
  });

  /** Changes bytes, mostly those that are not a vector's. */
  function scramble(bytes: Buffer, random: Random) {
    for (let edits = 1 + random.below(3); edits > 0; edits--) {
      let at = random.below(bytes.length);
      for (let tries = 0; tries < 30 && bytes[at] > 7 && bytes[at] < 255; tries++)
        at = random.below(bytes.length);
      bytes[at] = [0, 1, 2, 3, 4, 5, 7, 127, 255, random.below(256)][random.below(10)];
    }
  }

  async function fuzz(name: string, mutate: (bytes: Buffer, random: Random) => void) {
    const random = new Random(4);
    let opened = 0;
    for (let run = 0; run < RUNS; run++) {
      const bytes = Buffer.from(good.get(name)!);
      mutate(bytes, random);
      try {
        using index = await openWith(name, bytes, { readOnly: run % 2 === 0, threads: 1 });
        opened++;
        const where = { $or: [{ group: 1 }, { step: { $gt: 50 } }] };
        index.search(workload.vectorOf(1, 1), 700, { where, metadata: true });
        if (run % 8 === 1) await index.compact();
      } catch (error) {
        if (!(error instanceof NbnnError) || error.code !== 'DAMAGED_FILE') throw error;
      }
    }
    expect(opened).to.be.within(RUNS / 20, RUNS - RUNS / 20);
  }

  it('is refused or works, whatever a record with a right checksum holds', () =>
    fuzz(log, (bytes, random) => {
      const which = random.below(starts.length - 1);
      const record = bytes.subarray(starts[which] + 16, starts[which + 1]);
      scramble(record, random);
      bytes.writeBigUInt64LE(checksumAt(starts[which], record), starts[which] + 8);
    }));

  it('is refused or works, whatever a manifest with right checksums holds', () =>
    fuzz(MANIFEST, (bytes, random) => {
      const header = bytes.subarray(24, 24 + bytes.readUInt32LE(12));
      const name = header.indexOf(
        random.below(2) ? 'segments/' : 'state',
        random.below(header.length),
      );
      scramble(header.subarray(Math.max(0, name - 8), Math.max(0, name) + 100), random);
      const pages = Number(bytes.readBigUInt64LE(16));
      for (let page = 0; page < pages; page++) {
        const sum = native().checksum(
          bytes.subarray(page * PAGE_BYTES).subarray(0, PAGE_BYTES),
          page,
        );
        bytes.writeBigUInt64LE(sum, pages * PAGE_BYTES + 8 * page);
      }
    }));
});
