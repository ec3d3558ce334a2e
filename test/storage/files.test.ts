import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'chai';
import { Random } from '../../lib/core/random';
import { VectorIndex } from '../../lib/search';
import { STRUCTURE_TYPES } from '../../lib/search/internal';
import { encodeContainer } from '../../lib/storage';
import { refuses } from '../search/support/model';
import { runScript, startScript, useFolder } from '../search/support/process';
import { clustered, range } from '../search/support/vectors';

const KILLS = Number(process.env.NBNN_KILLS ?? 10);

function smallIndex(type: any = 'ivf') {
  const index = new VectorIndex<string>({ dimensions: 8, type });
  index.addSync(clustered(8)(300), range(300).map(String));
  return index;
}

describe('index files', () => {
  const pathOf = useFolder();

  async function refusesToOpen(bytes: Uint8Array, code: string, message: RegExp) {
    fs.writeFileSync(pathOf('bad'), bytes);
    await refuses(() => VectorIndex.fromBuffer(bytes), code, message);
    for (const mmap of [false, true]) {
      const error = await refuses(() => VectorIndex.load(pathOf('bad'), { mmap }), code, message);
      expect(error.message).to.contain(pathOf('bad'));
    }
  }

  it('hold the bytes of toBuffer', async () => {
    await smallIndex().save(pathOf('index'));
    expect(fs.readFileSync(pathOf('index')).equals(smallIndex().toBuffer())).to.equal(true);
    expect(fs.readdirSync(pathOf())).to.deep.equal(['index']);
  });

  it('say what is wrong with them', async () => {
    const good = smallIndex().toBuffer();
    for (const length of [3, 20, 5000, good.length - 1]) {
      await refusesToOpen(good.subarray(0, length), 'DAMAGED_FILE', /truncated/);
    }
    await refusesToOpen(Buffer.concat([good, Buffer.alloc(1)]), 'DAMAGED_FILE', /too long/);
    await refusesToOpen(Buffer.alloc(0), 'WRONG_FORMAT', /empty/);
    await refusesToOpen(Buffer.from('%PDF-1.7 and so on'), 'WRONG_FORMAT', /not an nbnn file/);
    await refusesToOpen(
      encodeContainer('model', { meta: {}, sections: {} }),
      'WRONG_FORMAT',
      /image model/,
    );
    await refusesToOpen(Buffer.from(good).fill(9, 8, 9), 'NEWER_FORMAT', /version 9.*Upgrade/);
    await refusesToOpen(Buffer.from(good).fill(0xff, 12, 16), 'DAMAGED_FILE', /preamble/);
    await refuses(() => VectorIndex.load(pathOf('absent')), 'FILE_NOT_FOUND', /absent/);
    await refuses(() => VectorIndex.load(pathOf()), 'WRONG_FORMAT', /not a regular file/);
  });

  for (const type of STRUCTURE_TYPES) {
    it(`of type ${type} give an error, never a wrong result, if any byte is flipped`, async () => {
      const index = smallIndex(type);
      const good = index.toBuffer();
      const look = (opened: VectorIndex<string>) => [
        opened.search(index.get('7')!, 300, { checks: Infinity }),
        opened.search(index.get('7')!, 5, { checks: 40 }),
      ];
      const random = new Random(1);
      for (let page = 0; page * 4096 < good.length; page++) {
        const bytes = Buffer.from(good);
        bytes[Math.min(good.length - 1, page * 4096 + 24 + random.below(200))] ^= 4;
        await refuses(() => VectorIndex.fromBuffer(bytes), 'DAMAGED_FILE', /checksum/);

        // A mapped file is verified as it is used, and saving uses all of it.
        fs.writeFileSync(pathOf(`${page}`), bytes);
        const useAll = async () => {
          // Windows cannot remove the file until it is unmapped.
          using mapped = await VectorIndex.load<string>(pathOf(`${page}`), { mmap: true });
          expect(look(mapped)).to.deep.equal(look(index));
          mapped.toBuffer();
        };
        await refuses(useAll, 'DAMAGED_FILE', /checksum/);
      }
    });
  }

  it('may be saved over while they are mapped', async function () {
    if (process.platform === 'win32') this.skip();
    await smallIndex().save(pathOf('index'));
    const mapped = await VectorIndex.load<string>(pathOf('index'), { mmap: true });
    await new VectorIndex({ dimensions: 3 }).save(pathOf('index'));
    await mapped.save(pathOf('index'));
    expect(fs.readFileSync(pathOf('index')).equals(smallIndex().toBuffer())).to.equal(true);
  });

  it('keep a link and the permissions of the file that they replace', async function () {
    if (process.platform === 'win32') this.skip();
    fs.writeFileSync(pathOf('private'), '', { mode: 0o600 });
    fs.symlinkSync(pathOf('private'), pathOf('link'));
    await smallIndex().save(pathOf('link'));
    expect(fs.lstatSync(pathOf('link')).isSymbolicLink()).to.equal(true);
    expect(fs.statSync(pathOf('private')).mode & 0o777).to.equal(0o600);
    expect((await VectorIndex.load(pathOf('private'))).size).to.equal(300);
  });

  it('stay whole when a save fails or is aborted', async function () {
    if (process.platform === 'win32') this.skip();
    const index = smallIndex();
    await index.save(pathOf('index'));
    await refuses(() => index.save(pathOf('absent', 'index')), 'FILE_NOT_FOUND', /absent/);
    await refuses(() => index.save(pathOf()), 'IO_ERROR', /not a regular file/);

    const controller = new AbortController();
    const saving = new VectorIndex({ dimensions: 1 }).save(pathOf('index'), {
      signal: controller.signal,
    });
    controller.abort();
    await refuses(() => saving, 'ABORTED');
    // A later abort may come before the save ends, or after.
    const late = new AbortController();
    setImmediate(() => late.abort());
    await index
      .save(pathOf('index'), { signal: late.signal })
      .catch((error) => expect(error.code).to.equal('ABORTED'));

    // A limit on file size fails a write part way.
    const code = `const index = new VectorIndex({ dimensions: 100, type: 'flat' });
      await index.add(new Float32Array(1e6));
      await index.save(${JSON.stringify(pathOf('index'))}).catch((error) => console.log(error.code));`;
    expect(runScript(code, 'ulimit -f 1000')).to.equal('IO_ERROR');
    expect(fs.readdirSync(pathOf())).to.deep.equal(['index']);
    expect((await VectorIndex.load(pathOf('index'))).size).to.equal(300);
  });

  it('stay whole when the disk fills, at any point of a save', function () {
    // The process gets a small disk of its own, where the system lets it.
    const launcher = ['unshare', '--map-root-user', '--mount'];
    const mount = `mount -t tmpfs -o size=1m none "${pathOf()}"`;
    if (spawnSync(launcher[0], [...launcher.slice(1), 'sh', '-c', mount]).status !== 0) this.skip();
    const code = `process.chdir(${JSON.stringify(pathOf())});
      const fs = require('node:fs');
      const [old, grown] = [0, 1].map(() => new VectorIndex({ dimensions: 8, type: 'ivf' }));
      await old.add(new Float32Array(8 * 10));
      await grown.add(new Float32Array(8 * 1000).map(Math.random));
      const outcomes = new Set();
      for (let free = 0; free < grown.toBuffer().length + 8192; free += 4096) {
        fs.writeFileSync('filler', '');
        await old.save('index');
        const { bavail, bsize } = fs.statfsSync('.');
        fs.writeFileSync('filler', Buffer.alloc(bavail * bsize - free));
        const outcome = await grown.save('index').then(() => 'saved', (error) => error.cause.code);
        outcomes.add([outcome, (await VectorIndex.load('index')).size, fs.readdirSync('.')].join());
      }
      console.log(...outcomes);`;
    expect(runScript(code, mount, launcher)).to.equal(
      'ENOSPC,10,filler,index saved,1000,filler,index',
    );
  });

  it(`are whole after each of ${KILLS} kills during saves`, async function () {
    this.timeout(KILLS * 20_000);
    const random = new Random(5);
    await smallIndex().save(pathOf('index'));
    const code = `const index = new VectorIndex({ dimensions: 100, type: 'flat' });
      index.addSync(new Float32Array(1e6));
      console.log('saving');
      for (;;) await index.save(${JSON.stringify(pathOf('index'))});`;
    for (let kill = 0; kill < KILLS; kill++) {
      const child = startScript(code);
      await once(child.stdout, 'data');
      await setTimeout(40 * random.next());
      child.kill('SIGKILL');
      await once(child, 'exit');
      const survivor = await VectorIndex.load<string>(pathOf('index'));
      expect(survivor.size).to.be.oneOf([300, 10_000]);
      survivor.dispose();
    }
  });
});
