import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect } from 'chai';
import { nbnn } from '../report/command';
import { scratchFiles } from '../adapters/hnswlib/helpers';
import { itBesideReal } from '../adapters/hnswlib/peer';

describe('nbnn bench', () => {
  const pathOf = scratchFiles();

  itBesideReal('measures our indexes and an installed peer on clustered data', async () => {
    const flags = '--size 2000 --dimensions 24 --query-count 100 --recall 0.95 --repeats 1 --json';
    const { status, stdout, stderr } = await nbnn(
      'bench',
      ...flags.split(' '),
      '--index',
      'ivf,hnswlib-node',
    );
    expect(status, stderr).to.equal(0);
    const rows = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(rows.map(({ index }) => index)).to.deep.equal(['ivf', 'hnswlib-node']);
    for (const { single, batch, fileBytes, vectors, queries } of rows) {
      expect([vectors, queries]).to.deep.equal([2000, 100]);
      expect(Math.min(single.recall, batch.recall)).to.be.within(0.95, 1);
      expect(single.p99Ms).to.be.at.least(single.p50Ms).and.above(0);
      expect(fileBytes).to.be.above(2000 * 24 * 4);
    }
  });

  it('prints a table and writes a report for a small file', async () => {
    const [file, report] = [pathOf('<b>.csv'), pathOf('bench.html')];
    writeFileSync(file, 'x,y\n1,2\n3,4\n5,7\n');
    const { status, stdout, stderr } = await nbnn(
      'bench',
      file,
      '--index',
      'flat',
      '--report',
      report,
    );
    expect(status, stderr).to.equal(0);
    expect(stderr).to.contain('2 vectors of 2 float32 values');
    expect(stdout).to.match(/^flat +exact +1\.000/m);
    expect(readFileSync(report, 'utf8')).to.contain('<svg').and.not.contain('<b>.csv');
  });

  it('gives up on a damaged file that would keep HDF5 busy for ever', async () => {
    const h5 = await import('h5wasm/node');
    await h5.ready;
    const file = new h5.File(pathOf('whole.hdf5'), 'w');
    file.create_dataset({ name: 'train', data: Float32Array.of(1, 2, 3, 4), shape: [2, 2] });
    file.create_attribute('distance', 'angular');
    file.close();
    const bytes = readFileSync(pathOf('whole.hdf5'));
    // The length of the attribute's text, which now leads to a heap entry of length 0.
    bytes[bytes.indexOf('angular') - 8] = 0x9e;
    writeFileSync(pathOf('damaged.hdf5'), bytes);
    const { status, stderr } = await nbnn('bench', pathOf('damaged.hdf5'));
    expect(status).to.equal(1);
    expect(stderr).to.contain('damaged.hdf5: it is damaged');
  });

  it('never writes its report over an input, under any name', async () => {
    writeFileSync(pathOf('kept.csv'), '1,2\n3,4\n5,6\n');
    symlinkSync(pathOf('kept.csv'), pathOf('link.html'));
    const calls = await Promise.all([
      nbnn('bench', pathOf('kept.csv'), '--report', pathOf('link.html')),
      nbnn('bench', '--queries', pathOf('kept.csv'), '--report', pathOf('kept.csv')),
      nbnn('train', pathOf('kept.csv'), '--output', pathOf('link.html')),
    ]);
    for (const { status, stderr } of calls) {
      expect(status, stderr).to.equal(2);
      expect(stderr).to.contain('would overwrite');
    }
    expect(readFileSync(pathOf('kept.csv'), 'utf8')).to.equal('1,2\n3,4\n5,6\n');
  });

  it('names the line of a bad file, and the valid indexes', async () => {
    writeFileSync(pathOf('a.jsonl'), '[1,2]\n[3]\n');
    const [file, index] = await Promise.all([
      nbnn('bench', pathOf('a.jsonl')),
      nbnn('bench', '--index', 'hnsw'),
    ]);
    expect([file.status, index.status]).to.deep.equal([1, 2]);
    expect(file.stderr).to.contain('a.jsonl: line 2 has 1 values');
    expect(index.stderr).to.contain('kdforest');
  });
});
