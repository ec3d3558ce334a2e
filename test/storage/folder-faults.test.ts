// No acknowledged write is lost, and no half of one is kept.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'chai';
import { Random } from '../../lib/core/random';
import { VectorIndex } from '../../lib/search';
import { runScript, startScript, useFolder } from '../search/support/process';
import { History, WORKLOAD } from './support/history';
import { buildTracer, Disk, type Event, trace } from './support/power-cut';
import workload from './support/workload.cjs';

const KILLS = Number(process.env.NBNN_KILLS ?? 12);
const CUTS = Number(process.env.NBNN_POWER_CUTS ?? 100);

describe('a folder', () => {
  const pathOf = useFolder();

  it(`keeps every acknowledged write through ${KILLS} kills`, async function () {
    this.timeout(KILLS * 20_000);
    const [random, history] = [new Random(1), new History()];
    const folder = pathOf('index');
    await (await VectorIndex.open(folder, workload.OPTIONS as any)).close();
    let steps = 0;
    for (let kill = 0; kill < KILLS; kill++) {
      const child = startScript(`const report = (n) => require('node:fs').writeSync(1, n + '\\n');
        report(${steps});
        await ${WORKLOAD}.run(VectorIndex, ${JSON.stringify(folder)}, ${steps}, Infinity, report);`);
      let output = '';
      child.stdout.on('data', (text) => (output += text));
      const closed = once(child, 'close');
      // Every fourth kill falls while it opens the folder and repairs it.
      while (output.split('\n').length < (kill % 4 === 0 ? 2 : 3)) await once(child.stdout, 'data');
      await setTimeout((kill % 4 === 0 ? 10 : 60) * random.next());
      child.kill('SIGKILL');
      expect(await closed).to.deep.equal([null, 'SIGKILL']);
      // A reader repairs nothing, so the next writer finds what the kill left.
      using reader = await VectorIndex.open<string>(folder, { readOnly: true });
      const acknowledged = Number(output.trim().split('\n').at(-1));
      expect((steps = history.check(reader))).to.be.within(acknowledged, acknowledged + 3);
    }
    expect(steps).to.be.at.least(KILLS / 2);
  });

  it('loses nothing when the disk fills, and goes on once there is room', async function () {
    const launcher = ['unshare', '--map-root-user', '--mount'];
    fs.mkdirSync(pathOf('disk'));
    const mount = `mount -t tmpfs -o size=12m none "${pathOf('disk')}"`;
    if (spawnSync(launcher[0], [...launcher.slice(1), 'sh', '-c', mount]).status !== 0) this.skip();
    const code = `process.chdir(${JSON.stringify(pathOf('disk'))});
      const [fs, workload] = [require('node:fs'), ${WORKLOAD}];
      const [copies, causes] = [[], new Set()];
      const fails = (promise) => promise.then(() => false, (error) => causes.add(error.cause.code));
      let step = 0;
      for (const free of [0, 4, 60, 130, 400, 900, 1500]) {
        const index = await VectorIndex.open('index', workload.OPTIONS);
        for (const end = step + 10; step < end; step++) await workload.write(index, step);
        try {
          fs.writeFileSync('filler', Buffer.alloc(12 << 20));
        } catch {
          fs.truncateSync('filler', fs.statSync('filler').size - 1024 * free);
        }
        await fails(index.compact());
        while (!(await fails(workload.write(index, step)))) step++;
        const size = index.size;
        await fails(index.close());
        (await VectorIndex.open('index')).dispose();
        fs.cpSync('index', '../' + free, { recursive: true });
        copies.push([free, step, size]);
        fs.rmSync('filler');
      }
      console.log(JSON.stringify({ copies, causes: [...causes] }));`;
    const { copies, causes } = JSON.parse(runScript(code, mount, launcher));
    expect(causes).to.deep.equal(['ENOSPC']);
    const history = new History();
    for (const [free, steps, size] of copies) {
      using index = await VectorIndex.open<string>(pathOf(`${free}`));
      expect([history.check(index), index.size]).to.deep.equal([steps, size]);
    }
  });

  it('loses nothing and goes on answering while its checkpoints fail', async function () {
    if (process.platform === 'win32') this.skip();
    // The log fits under the limit on a file's size, but the vectors of a checkpoint do not.
    const code = `const index = await VectorIndex.open(${JSON.stringify(pathOf())}, { dimensions: 256, type: 'ivf' });
      const fs = require('node:fs');
      const batch = () => new Float32Array(256 * 400).map(Math.random);
      const codes = new Set();
      for (let i = 0; i < 6; i++) {
        await index.add(batch());
        await index.compact().catch((error) => codes.add(error.code));
      }
      for (let i = 0; i < 5; i++) await index.compact().catch((error) => codes.add(error.code));
      const found = index.search(index.get(2399), 1).ids;
      await index.close().catch((error) => codes.add('close ' + error.code));
      console.log([...codes, found].join());`;
    expect(runScript(code, 'ulimit -f 1000')).to.match(/^IO_ERROR,close IO_ERROR,2399$/);
    expect(fs.readdirSync(pathOf()).filter((name) => name.endsWith('.log'))).length.below(8);
    await using index = await VectorIndex.open(pathOf());
    expect(index.size).to.equal(2400);
  });

  describe('on a simulated disk', () => {
    let [home, tracer] = ['', ''];
    before(function () {
      if (process.platform !== 'linux') this.skip();
      tracer = buildTracer((home = fs.mkdtempSync(join(tmpdir(), 'nbnn-'))));
    });
    after(() => home && fs.rmSync(home, { recursive: true }));

    /** Cuts the power after about `cuts` of the events, and checks what a writer then finds. */
    async function cutPower(
      events: Event[],
      cuts: number,
      options: object,
      stepsIn: (index: VectorIndex<string>) => number,
    ) {
      const [random, disk] = [new Random(2), new Disk()];
      const chosen = new Set<number>();
      while (chosen.size < Math.min(cuts, events.length)) chosen.add(random.below(events.length));
      let acknowledged = 0;
      for (const [at, event] of events.entries()) {
        disk.apply(event);
        if (event.kind === 'report') acknowledged = event.number;
        if (!chosen.has(at)) continue;
        disk.cut(pathOf('cut'), [0, 0, 0.5, 0.95][random.below(4)], random);
        using index = await VectorIndex.open<string>(pathOf('cut'), options);
        expect(stepsIn(index), `event ${at}`).to.be.within(acknowledged, acknowledged + 3);
      }
      return chosen.size;
    }

    it(`keeps every acknowledged write through ${CUTS} power cuts`, async function () {
      this.timeout(60_000 + CUTS * 2000);
      const steps = Math.max(80, CUTS / 2);
      const code = `await ${WORKLOAD}.run(VectorIndex, folder, 0, ${steps}, report);`;
      const { events } = trace(tracer, pathOf(), code);
      const created = events.filter(({ kind }) => kind === 'create').map(({ bytes }) => `${bytes}`);
      expect(created.filter((name) => name.endsWith('.data'))).length.above(1);
      const history = new History();
      const check = (index: VectorIndex<string>) => history.check(index);
      expect(await cutPower(events, CUTS, workload.OPTIONS, check)).to.equal(CUTS);
    });

    it('keeps all or nothing of a write that is too large for the log', async () => {
      const code = `const index = await VectorIndex.open(folder, { dimensions: 1 });
        const text = 'x'.repeat(9 << 20);
        await index.add([0]).then(() => report(1));
        await index.write({ remove: 0, add: { vectors: [1, 2], metadata: [{ text }, { text }] } });
        report(2);
        await index.add([3]).then(() => report(3));`;
      const { events } = trace(tracer, pathOf(), code);
      expect(events.filter(({ kind }) => kind === 'rename')).to.have.length(2);
      const states = ['', '0', '1,2', '1,2,3'];
      await cutPower(events, 12, { dimensions: 1 }, (index) => states.indexOf(`${index.ids()}`));
    });

    it('takes back a write whose sync fails', () => {
      const code = `const index = await VectorIndex.open(folder, { dimensions: 1 });
        await index.add([1], ['a']);
        fs.writeFileSync(fault, '');
        const code = await index.add([2], ['b']).catch((error) => error.code);
        fs.rmSync(fault);
        await index.add([3], ['c']);
        const reader = await VectorIndex.open(folder, { readOnly: true });
        console.log(code, index.ids().join(), reader.ids().join());`;
      expect(trace(tracer, pathOf(), code).output).to.equal('IO_ERROR a,c a,c');
    });

    it('refuses further writes when it cannot tell whether one is on disk', () => {
      const code = `const index = await VectorIndex.open(folder, { dimensions: 1 });
        await index.add([1], ['a']);
        fs.writeFileSync(fault, '3');
        const outcomes = [];
        const metadata = [0, 1].map(() => ({ text: 'x'.repeat(9 << 20) }));
        for (const call of [() => index.add([2, 3], ['b', 'c'], { metadata }), () => index.add([4], ['d'])])
          outcomes.push(await call().catch((error) => error.code));
        index.dispose();
        console.log(outcomes.join(), (await VectorIndex.open(folder)).ids().join());`;
      expect(trace(tracer, pathOf(), code).output).to.equal('IO_ERROR,IO_ERROR a,b,c');
    });
  });
});
