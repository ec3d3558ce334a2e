import { truncateSync, writeFileSync } from 'node:fs';
import { expect } from 'chai';
import { VectorIndex } from '../lib/search';
import { BUILT, runScript, useFolder } from './search/support/process';

// Doing any of the refused work would pass one of these: 700 MB of data, 20 s of processor time.
const CAPS = 'ulimit -d 700000; ulimit -t 20';

const REFUSALS: [call: string, code: string, limit: string][] = [
  ['new VectorIndex({ dimensions: 65537 })', 'INVALID_ARGUMENT', '65536'],
  ['new VectorIndex({ dimensions: 1, threads: 1025 })', 'INVALID_ARGUMENT', '1024'],
  ['index.add(new Array(2 ** 31))', 'LIMIT_EXCEEDED', '2147483647'],
  ["new VectorIndex({ dimensions: 1 }).add([1], ['x'.repeat(65537)])", 'INVALID_ID', '65536'],
  ['index.searchBatch(line, Infinity)', 'LIMIT_EXCEEDED', '268435456'],
  ['nbnn.pairwiseDistances(line, line, 1)', 'LIMIT_EXCEEDED', '268435456'],
  ["VectorIndex.load('huge.nbnn')", 'LIMIT_EXCEEDED', '4 TiB'],
  ["nbnn.loadModel('huge.nbnn')", 'LIMIT_EXCEEDED', '4 TiB'],
  ["nbnn.denseSift('huge.jpg')", 'LIMIT_EXCEEDED', '2 GiB'],
  ["nbnn.denseSift(Buffer.from('P5 20000 20000 255 '))", 'LIMIT_EXCEEDED', '134 megapixels'],
  ['nbnn.denseSift({ ...grey(8), width: 2e4, height: 2e4 })', 'LIMIT_EXCEEDED', '268 megapixels'],
  ['nbnn.denseSift(grey(8), { maxSize: 4097 })', 'INVALID_ARGUMENT', '4096'],
  ['nbnn.denseSift(grey(8), { binSizes: [129] })', 'INVALID_ARGUMENT', '128'],
  ['nbnn.denseSift(grey(2000), { maxSize: 2000, step: 1 })', 'LIMIT_EXCEEDED', '8388608'],
  ['nbnn.train(examples(10001, 2000))', 'LIMIT_EXCEEDED', '10000'],
  ['nbnn.train(examples(2, 8), { k: 1001 })', 'INVALID_ARGUMENT', '1000'],
  [
    "nbnn.train(examples(2, 8), { method: 'fisher-svm', words: 65536, pyramid: 4 })",
    'LIMIT_EXCEEDED',
    '4194304',
  ],
];

describe('input past a limit', () => {
  const pathOf = useFolder();

  it('is refused with the limit, under a cap on memory and time', function () {
    if (process.platform !== 'linux') this.skip();
    // Files of holes, which take no room.
    writeFileSync(pathOf('huge.nbnn'), new VectorIndex({ dimensions: 1 }).toBuffer());
    truncateSync(pathOf('huge.nbnn'), 2 ** 42 + 1);
    writeFileSync(pathOf('huge.jpg'), '');
    truncateSync(pathOf('huge.jpg'), 2 ** 31);

    const printed = runScript(
      `process.chdir(${JSON.stringify(pathOf())});
      const nbnn = require(${JSON.stringify(`${BUILT}/..`)});
      const line = new Float32Array(20000).map((_, i) => i);
      const index = new VectorIndex({ dimensions: 1, type: 'flat' });
      await index.add(line);
      const grey = (side) => ({ data: new Uint8Array(side ** 2), width: side, height: side, channels: 1 });
      const examples = (length, side, image = grey(side)) =>
        Array.from({ length }, (_, i) => ({ image: { ...image }, label: 'c' + i }));
      for (const call of [${REFUSALS.map(([call]) => `async () => ${call}`)}]) {
        console.log(await call().then(() => 'accepted', (error) => error.code + ' ' + error.message));
      }`,
      CAPS,
    ).split('\n');
    REFUSALS.forEach(([call, code, limit], at) => {
      expect(printed[at], call).to.contain(`${code} `).and.contain(limit);
    });
  });
});
