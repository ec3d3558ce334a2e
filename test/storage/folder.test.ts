import { once } from 'node:events';
import * as fs from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Worker } from 'node:worker_threads';
import { expect } from 'chai';
import { VectorIndex } from '../../lib/search';
import { KINDS } from '../search/support/kinds';
import { eventually, refuses, Twin } from '../search/support/model';
import { BUILT, runScript, startScript, useFolder } from '../search/support/process';
import { clustered, range } from '../search/support/vectors';
import { logOf, readFiles, recordsIn } from './support/folders';
import { History } from './support/history';
import workload from './support/workload.cjs';

const STEPS = Number(process.env.NBNN_READER_STEPS ?? 70);

const contentOf = (index: VectorIndex<any>) =>
  index.ids().map((id) => [id, index.get(id), index.getMetadata(id)]);

function startWorker(code: string) {
  const prelude = `const { VectorIndex } = require(${JSON.stringify(BUILT)});
    const { parentPort } = require('node:worker_threads');`;
  return new Worker(`${prelude} (async () => { ${code} })();`, { eval: true, execArgv: [] });
}

describe('VectorIndex.open', () => {
  const pathOf = useFolder();
  const open = (options: object = {}) => VectorIndex.open<any>(pathOf(), options);
  const logs = () => fs.readdirSync(pathOf()).filter((name) => name.endsWith('.log'));

  it('creates an index with its folders, and opens it with no options', async () => {
    const folder = pathOf('a', 'dönér 名');
    const options = { dimensions: 2, metric: 'cosine', dtype: 'int8', recall: 0.9 } as const;
    {
      await using index = await VectorIndex.open(`${folder}/`, options);
      expect(index.addSync([1, 2, 3, 4], undefined, { metadata: [{ a: 1 }, {}] })).to.eql([0, 1]);
      expect(index.removeSync(1)).to.equal(1);
    }
    for (const given of [undefined, options, { threads: 1 }]) {
      await using index = await VectorIndex.open(folder, given);
      expect(index.stats()).to.include(options);
      expect(contentOf(index)).to.deep.equal([[0, Int8Array.of(1, 2), { a: 1 }]]);
    }
    await using index = await VectorIndex.open(folder);
    expect(await index.add([5, 6])).to.deep.equal([2]);
  });

  it('refuses what is no index, and options that contradict the stored ones', async () => {
    await refuses(() => open(), 'FILE_NOT_FOUND', /give dimensions/);
    await refuses(() => open({ dimensions: 2, readOnly: true }), 'FILE_NOT_FOUND', /no index/);
    await refuses(() => VectorIndex.open(pathOf('absent')), 'FILE_NOT_FOUND', /absent/);
    await refuses(() => open({ dimension: 2 }), 'INVALID_ARGUMENT', /dimension/);
    await refuses(() => open({ dimensions: 2, signal: AbortSignal.abort() }), 'ABORTED');
    expect(fs.readdirSync(pathOf())).to.deep.equal([]);
    await new VectorIndex({ dimensions: 2 }).save(pathOf('saved'));
    for (const options of [{}, { dimensions: 2 }])
      await refuses(() => VectorIndex.open(pathOf('saved'), options), 'WRONG_FORMAT', /load/);

    const stored = { dimensions: 2, type: 'ivf', lists: 4, spill: 0, checks: Infinity, seed: 3 };
    await (await open(stored)).close();
    await (await open(stored)).close();
    const others = { dimensions: 3, metric: 'ip', dtype: 'uint8', storage: 'float16', lists: 5 };
    for (const [name, value] of Object.entries(others))
      await refuses(() => open({ [name]: value }), 'INVALID_ARGUMENT', new RegExp(`with ${name}`));
    await (await open()).close();
  });

  const storages = ['float16', 'compact'].map((storage) => [storage, { storage }] as const);
  for (const [title, kind] of [...KINDS, ...storages, ['uint8', { dtype: 'uint8' }] as const]) {
    it(`gives back ${title} from its log, from a checkpoint and from a backup`, async () => {
      const rows = clustered(16, (kind as any).dtype)(2600);
      const index = await open({ dimensions: 16, ...kind });
      const metadata = range(2500).map((n) => ({ n, at: new Date(n) }));
      await index.add(rows.slice(0, 2500), range(2500).map(String), { metadata });
      await index.compact();
      await Promise.all(range(100).map((i) => index.add([rows[2500 + i]], [`${30 * i}`])));
      await index.removeWhere({ n: { $gt: 2400 } });
      await index.setMetadata('7', { edited: true });
      const content = contentOf(index);
      await index.save(pathOf('backup'));
      index.dispose();
      for (const reopen of [open, open, () => VectorIndex.load(pathOf('backup'))]) {
        const twin = new Twin({ dimensions: 16 });
        await using opened = (twin.index = await reopen());
        expect(isDeepStrictEqual(contentOf(opened), content)).to.equal(true);
        twin.record(
          content.map(([, vector]) => [...vector]),
          opened.ids(),
        );
        expect(await twin.recall(rows.slice(0, 4))).to.be.at.least(0.9);
        expect(opened.count({ at: { $lt: new Date(30) } })).to.equal(28);
      }
    });
  }

  it('keeps what tune chose', async () => {
    const index = await open({ dimensions: 8, type: 'ivf' });
    await index.add(clustered(8)(3000));
    await index.tune({ recall: 0.8 });
    await index.add(clustered(8)(1));
    const { lists } = index.stats() as any;
    index.dispose();
    await using again = await open();
    expect(again.stats()).to.include({ size: 3001, recall: 0.8, lists });
  });

  it('gives the writes that wait together one record, without the bad ones', async () => {
    const index = await open({ dimensions: 1 });
    const writes = range(32).map((i) => index.add([i], [i === 5 ? 'text' : i]));
    const outcomes = await Promise.allSettled(writes);
    expect(outcomes.flatMap(({ status }, i) => (status === 'rejected' ? i : []))).to.eql([5]);
    expect(recordsIn(fs.readFileSync(pathOf(logs()[0])))).to.have.length(2);
    await using reader = await open({ readOnly: true });
    expect(reader.ids()).to.deep.equal(range(32).filter((i) => i !== 5));
    index.dispose();
  });

  it('applies upserts that wait together as it would one by one', async () => {
    const index = await open({ dimensions: 1 });
    using twin = new VectorIndex<string>({ dimensions: 1 });
    const writes = range(600).map((i) => {
      const add = {
        vectors: [i, -i],
        ids: [`${i % 7}`, `${(i * i) % 101}`],
        metadata: i % 50 < 40 ? [{ i }, { i: [i] }] : undefined,
      };
      return i % 97 === 0 ? { remove: ['3'], add } : { add };
    });
    const expected = [];
    for (const change of writes) expected.push(await twin.write(change));
    expect(await Promise.all(writes.map((change) => index.write(change)))).to.eql(expected);
    await using reader = await open({ readOnly: true });
    for (const each of [index, reader]) expect(contentOf(each)).to.eql(contentOf(twin));
    index.dispose();
  });

  it('builds what it has put off once the writes pause', async () => {
    await using index = await open({ dimensions: 8, type: 'ivf' });
    const next = clustered(8);
    for (let round = 0; round < 150; round++) await index.add(next(100));
    await eventually(() => index.stats().segments <= 2 && index.stats().reach !== undefined);
    expect(index.size).to.equal(15_000);
  });

  it('joins the small files that many short sessions leave', async () => {
    const rowOf = (id: number) => Float32Array.from(range(1024), (d) => Math.sin(id + d * d));
    for (let session = 0; session < 30; session++) {
      await using index = await open({ dimensions: 1024, type: 'flat' });
      await index.add(range(70, 70 * session).map(rowOf));
    }
    expect(fs.readdirSync(pathOf()).filter((name) => name.endsWith('.data'))).length.below(16);
    await using index = await open();
    expect(range(2100).every((id) => isDeepStrictEqual(index.get(id), rowOf(id)))).to.equal(true);
  });

  it('finishes pending writes when it is closed, and refuses later calls', async () => {
    const index = await open({ dimensions: 1 });
    const pending = [index.add([1]), index.compact(), index.add([2]), index.save(pathOf('saved'))];
    await Promise.all([index.close(), index.close()]);
    await refuses(() => index.add([3]), 'DISPOSED');
    await refuses(() => index.size, 'DISPOSED');
    const again = await open();
    expect([again.size, (await VectorIndex.load(pathOf('saved'))).size]).to.deep.equal([2, 2]);
    pending.push(again.add([3]));
    again.dispose();
    await again.close();
    await using last = await open();
    expect(last.size).to.equal(3);
    await Promise.all(pending);
  });

  it('admits one writer, among threads and processes, and none that is dead', async () => {
    const attempt = `await VectorIndex.open(${JSON.stringify(pathOf())})`;
    const outcome = `${attempt}.then(() => 'opened', (error) => error.code)`;
    const race = await Promise.allSettled(range(4).map(() => open({ dimensions: 1 })));
    expect(race.map((each: any) => each.reason?.code ?? 'won').sort()).to.deep.equal([
      ...['LOCKED', 'LOCKED', 'LOCKED', 'won'],
    ]);
    expect(runScript(`console.log(${outcome})`)).to.equal('LOCKED');
    const thread = startWorker(`parentPort.postMessage(${outcome})`);
    expect(await once(thread, 'message')).to.deep.equal(['LOCKED']);
    for (const each of race) if (each.status === 'fulfilled') await each.value.close();

    const child = startScript(`globalThis.held = ${attempt}; console.log('open');
      setInterval(() => {}, 1000);`);
    await once(child.stdout, 'data');
    await refuses(() => open(), 'LOCKED', /readOnly/);
    child.kill('SIGKILL');
    await once(child, 'exit');
    await (await open()).close();
  });

  it('is let go by a worker that is terminated in the midst of its work', async () => {
    const worker = startWorker(`
      const index = await VectorIndex.open(${JSON.stringify(pathOf())}, { dimensions: 64, type: 'graph' });
      const random = (count) => new Float32Array(64 * count).map(Math.random);
      await index.add(random(3));
      const building = index.add(random(60000));
      setTimeout(() => parentPort.postMessage('building'), 100);
      await building;`);
    await once(worker, 'message');
    await worker.terminate();
    await using index = await open();
    expect(index.size).to.be.oneOf([3, 60_003]);
  });

  it('lets a process end without closing it', async () => {
    for (const end of ['', 'process.exit()']) {
      runScript(`const index = await VectorIndex.open(${JSON.stringify(pathOf())}, { dimensions: 32, type: 'graph' });
        for (let i = 0; i < 8; i++) await index.add(new Float32Array(32 * 500).map(Math.random));
        ${end}`);
    }
    using index = await open();
    expect(index.size).to.equal(8000);
  });

  it('gives a reader what there was, and the rest on refresh', async () => {
    await using writer = await open({ dimensions: 1 });
    await writer.add([1]);
    await using reader = await open({ readOnly: true });
    const text = 'x'.repeat(9 << 20);
    const writes = [
      () => writer.add([2]),
      () => writer.remove(0).then(() => writer.compact()),
      // This one passes by the log.
      () => writer.add([3, 4], undefined, { metadata: [{ text }, { text }] }),
      () => writer.remove([2, 3]),
    ];
    for (const write of writes) {
      const before = writer.ids();
      await write();
      expect(reader.ids()).to.deep.equal(before);
      await reader.refresh();
      expect(reader.ids()).to.deep.equal(writer.ids());
    }
    const files = readFiles(pathOf());
    for (const call of [() => reader.add([1]), () => reader.removeSync(1), () => reader.compact()])
      await refuses(call, 'UNSUPPORTED', /readOnly/);
    await reader.close();
    expect(readFiles(pathOf())).to.deep.equal(files);
  });

  it('shows readers every finished write, beside checkpoints and restarts', async () => {
    await (await open(workload.OPTIONS)).close();
    let [done, isOver, refreshes] = [0, false, 0];
    const writing = workload.run(
      VectorIndex,
      pathOf(),
      0,
      STEPS,
      (count: number) => (done = count),
    );
    const read = async (reopens: boolean) => {
      const history = new History();
      let reader = await open({ readOnly: true });
      for (; !isOver; refreshes++) {
        const finished = done;
        if (reopens) await reader.close();
        await (reopens ? open({ readOnly: true }).then((r) => (reader = r)) : reader.refresh());
        expect(history.check(reader)).to.be.at.least(finished);
      }
      await reader.close();
    };
    await Promise.all([writing.finally(() => (isOver = true)), read(false), read(true)]);
    expect(refreshes).to.be.above(10);
  });

  describe('holds nothing of what was removed or replaced', () => {
    const SECRET = Math.fround(1234.5678);
    const traces = [Buffer.from('secret'), Buffer.from(Float32Array.of(SECRET).buffer)];
    const tainted = () =>
      [...readFiles(pathOf())].flatMap(([name, bytes]) =>
        traces.some((trace) => bytes.includes(trace)) ? name : [],
      );
    const rows = clustered(64);
    const secret = [[SECRET, ...rows(1)[0].slice(1)]];
    const plant = (index: VectorIndex<string>, others: number) =>
      index.add([...secret, ...rows(others)], ['secret', ...range(others).map(String)], {
        metadata: [{ text: 'secret' }, ...range(others).map((n) => ({ n }))],
      });

    const stories: Record<string, (index: VectorIndex<string>) => Promise<unknown>> = {
      'from the log': (index) => plant(index, 0).then(() => index.remove('secret')),
      'from a checkpoint': async (index) => {
        await plant(index, 3000);
        await index.compact();
        await index.removeWhere({ text: 'secret' });
      },
      'by an upsert and an edit': async (index) => {
        const metadata = [{ text: 'secret' }, { text: 'secret' }];
        await index.add([...secret, ...rows(1)], ['a', 'b'], { metadata });
        await index.compact();
        await index.add(rows(1), ['a']);
        await index.setMetadata('b', {});
      },
      'from the files of a merge': async (index) => {
        await plant(index, 3000);
        await index.remove(range(1000).map(String));
        await eventually(() => index.stats().removed === 0);
        await index.remove('secret');
      },
    };
    for (const [title, story] of Object.entries(stories)) {
      for (const finish of ['compact', 'close'] as const) {
        it(`${title}, after ${finish}`, async () => {
          await using index = await open({ dimensions: 64, type: 'ivf' });
          await story(index);
          expect(tainted()).not.to.be.empty;
          await index[finish]();
          expect(tainted()).to.deep.equal([]);
        });
      }
    }

    it('in the files that a killed writer left', async () => {
      const index = await open({ dimensions: 64, type: 'ivf' });
      await plant(index, 3000);
      const left = readFiles(pathOf());
      await index.compact();
      readFiles(pathOf()).forEach((bytes, name) => left.set(name, bytes));
      await index.remove('secret');
      await index.close();
      left.set('.nbnn-1.tmp', traces[0]);
      for (const [name, bytes] of left)
        if (!fs.existsSync(pathOf(name))) fs.writeFileSync(pathOf(name), bytes);
      expect(tainted()).length.above(2);
      await (await open()).close();
      expect(tainted()).to.deep.equal([]);
    });
  });

  it('keeps its log short and its files few, however much is written', async () => {
    const index = await open({ dimensions: 1 });
    const metadata = [{ text: 'x'.repeat(1 << 20) }];
    for (let i = 0; i < 40; i++) await index.add([i], ['same'], { metadata });
    await eventually(() => logs().length === 1 && logs()[0] !== 'nbnn-1.log');
    const first = logs()[0];
    await Promise.all(range(17_000).map((i) => index.add([i], [`${i % 50}`])));
    await eventually(() => logs().length === 1 && logs()[0] !== first);
    await index.close();
    const files = readFiles(pathOf());
    expect(files.get(logOf(files))).to.have.length(16);
    expect(files.size).to.be.at.most(4);
  });

  it('leaves full vectors on disk', async function () {
    // A sanitizer holds on to freed memory.
    if (process.platform !== 'linux' || process.env.LD_PRELOAD) this.skip();
    const code = (work: string) => `const own = () =>
        1024 * /RssAnon:\\s*(\\d+)/.exec(require('node:fs').readFileSync('/proc/self/status'))[1];
      const before = own();
      const index = await VectorIndex.open(${JSON.stringify(pathOf())}, { dimensions: 512, type: 'flat' });
      ${work}
      index.search(index.get(5), 10);
      const share = () => (own() - before) / (4 * 512 * index.size);
      for (let tries = 0; tries < 100 && share() >= 0.7; tries++, gc())
        await require('node:timers/promises').setTimeout(20);
      console.log(share());
      await index.close();`;
    const adding = 'await index.add(new Float32Array(512 * 30000).map(Math.random));';
    // The 8-bit codes take a quarter.
    for (const work of [adding, '']) expect(Number(runScript(code(work)))).to.be.below(0.7);
  });
});
