import { expect } from 'chai';
import { BUILT, runScript, useFolder } from './support/process';

describe('VectorIndex in a process', function () {
  const pathOf = useFolder();
  before(function () {
    if (process.platform !== 'linux') this.skip();
  });

  it('keeps memory level over thousands of loads, disposals and failed calls', () => {
    const path = JSON.stringify(pathOf('index'));
    const growth = runScript(`
      const values = new Float32Array(64 * 1000).map(Math.random);
      const bad = values.slice().fill(NaN, 63999);
      const source = new VectorIndex({ dimensions: 64, type: 'ivf' });
      await source.add(values, Array.from({ length: 1000 }, (_, i) => 'id' + i));
      await source.save(${path});
      const bytes = source.toBuffer();
      const damaged = Buffer.from(bytes).fill(1, bytes.length - 9000, bytes.length - 8000);
      const round = async (i) => {
        const index = i % 20 ? VectorIndex.fromBuffer(bytes) : await VectorIndex.load(${path}, { mmap: i % 40 === 0 });
        await index.add(bad).catch(() => {});
        await index.add(values, ['too few']).catch(() => {});
        index.search(values.subarray(0, 64), 5, { filter: ['id1'] });
        try { VectorIndex.fromBuffer(damaged); } catch {}
        index.dispose();
      };
      const memoryAfter = async (rounds) => {
        for (let i = 0; i < rounds; i++) await round(i);
        gc();
        return process.memoryUsage.rss();
      };
      const early = await memoryAfter(500);
      console.log((await memoryAfter(1500)) - early);`);
    // Leaking any one of the copies would take 400 MB.
    expect(Number(growth)).to.be.below(50e6);
  });

  it('frees dropped indexes and filters with no turn of the event loop', () => {
    const growth = runScript(`
      const values = new Float32Array(64 * 1000).map(Math.random);
      const before = process.memoryUsage.rss();
      let index;
      for (let i = 0; i < 3000; i++) (index = new VectorIndex({ dimensions: 64 })).addSync(values);
      for (let i = 0; i < 200000; i++) index.search(values.subarray(0, 64), 1, { filter: [1, 2] });
      console.log(process.memoryUsage.rss() - before);`);
    // The indexes alone hold a gigabyte.
    expect(Number(growth)).to.be.below(250e6);
  });

  it('gives an error when an allocation fails, and goes on', () => {
    const printed = runScript(
      `const index = new VectorIndex({ dimensions: 1, dtype: 'uint8', type: 'flat' });
      await index.add(new Uint8Array(1e8)).catch((error) => console.log(error.code));
      console.log(await index.add([7]), index.search([5], 3).distances);`,
      'ulimit -d 2000000',
    );
    expect(printed).to.equal('OUT_OF_MEMORY\n[ 0 ] [ 4 ]');
  });

  it('lets worker threads be terminated during a call, and then exits', () => {
    const work = `const { VectorIndex } = require(${JSON.stringify(BUILT)});
      const values = new Float32Array(16 * 8000).map(Math.random);
      const index = new VectorIndex({ dimensions: 16, type: 'graph' });
      require('node:worker_threads').parentPort.postMessage('started');
      index.add(values).then(() => { for (;;) index.search(values.subarray(0, 16), 10); });`;
    const printed = runScript(`
      const { Worker } = require('node:worker_threads');
      await Promise.all([0, 5, 30, 400].map(async (delay) => {
        const worker = new Worker(${JSON.stringify(work)}, { eval: true });
        await require('node:events').once(worker, 'message');
        await require('node:timers/promises').setTimeout(delay);
        await worker.terminate();
      }));
      console.log(new VectorIndex({ dimensions: 1 }).addSync([1]));`);
    expect(printed).to.equal('[ 0 ]');
  });

  it('exits during a build', () => {
    const code = `new VectorIndex({ dimensions: 16 }).add(new Float32Array(16 * 3e5).map(Math.random));
      setTimeout(() => { console.log('leaving'); process.exit(0); }, 200);`;
    expect(runScript(code)).to.equal('leaving');
  });

  it('is imported without sharp or any other package', () => {
    const printed = runScript(`
      new (require(${JSON.stringify(`${BUILT}/..`)}).VectorIndex)({ dimensions: 1 });
      console.log(Object.keys(require.cache).filter((file) => /node_modules.(?!detect-libc)/.test(file)));`);
    expect(printed).to.equal('[]');
  });
});
