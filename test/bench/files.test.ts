import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { readVectorFile } from '../../lib/bench/files';
import { readVecs, writeVecs } from '../../lib/bench/files/vecs';
import { loadSplit } from '../../lib/bench/load-split';
import { NbnnError } from '../../lib/core/errors';
import { expectFailure } from '../images/helpers';
import { FUZZ_RUNS, mutationsOf, npy, vecs } from './helpers';

const VALUES = [0.5, -1, 2, 3, 4.25, 1000];
const FLOATS = Float32Array.from(VALUES);
const FVECS = vecs(FLOATS.slice(0, 3), FLOATS.slice(3));

const GOOD: Record<string, string | Buffer> = {
  'a.fvecs': FVECS,
  'a.npy': npy('<f4', '2, 3', FLOATS),
  'doubles.npy': npy('<f8', '2, 3', Float64Array.from(VALUES)),
  'fortran.npy': npy('<f4', '2, 3', Float32Array.of(0.5, 3, -1, 4.25, 2, 1000), true),
  'bare.csv': '0.5,-1,2\n3,4.25,1e3',
  'ids and labels.CSV':
    'id,word,x,y,z,label\r\n7,cat,.5,-1,2,1\r\n\r\n8,dog,3,4.25,1000,0\r\n,,,,,',
  'pandas.csv': ',0,1,2\n0,0.5,-1,2\n1,3,4.25,1000\n',
  'german.csv': '\uFEFFExport\n\nx;y;z\n0,5;-1;2\n3;4,25;1000\n',
  'utf16.tsv': Buffer.from('\uFEFF0.5\t-1\t2\r\n3\t4.25\t1000\r\n', 'utf16le'),
  'glove.txt': 'the 0.5 -1 2\nof  3 4.25 1000\n',
  'packed.csv': 'text,tokens,embedding\n"a, b",2,"[0.5, -1, 2]"\nc,1,"[3, 4.25, 1000]"\n',
  'arrays.jsonl': '\uFEFF[0.5,-1,2]\r\n\r\n[3,4.25,1000]',
  'objects.jsonl': '{"span":[1,2],"embedding":[0.5,-1,2]}\n{"embedding":[3,4.25,1000]}\n',
};

const BAD: [name: string, content: string | Buffer, cause: string][] = [
  ['a.fvecs', '', '0 bytes'],
  ['a.fvecs', FVECS.subarray(0, -2), 'row 2 ends after 14 of 16 bytes'],
  ['a.fvecs', vecs(FLOATS.slice(0, 2), FLOATS.slice(2)), 'row 2 claims 4 values, but row 1 has 2'],
  ['a.fvecs', vecs(Float32Array.of(1, 2), Float32Array.of(1, NaN)), 'row 2, value 2: NaN'],
  ['a.bvecs', 'not vectors', 'row 1 claims'],
  ['a.npy', 'not vectors', 'not a NumPy array'],
  ['a.npy', npy('<f4', '6,', FLOATS), 'the shape (6)'],
  ['a.npy', npy('<f4', '99999999, 3', FLOATS), 'ends in row 3 of 99999999'],
  ['a.npy', npy('<U0', '2, 3', FLOATS), "the type '<U0'"],
  ['a.npy', npy('>f4', '2, 3', FLOATS), "the type '>f4'"],
  ['a.hdf5', 'not vectors', 'not an HDF5 file'],
  ['a.csv', 'x,y\n', 'no vectors'],
  ['a.csv', '1,2\n3,n/a\n5,6\n', "line 2, column 2 holds 'n/a'"],
  ['a.csv', '1,2,3\n4,5\n', 'line 2, column 3 is empty'],
  ['a.csv', '1,2\n3,4,5\n6,7\n', 'line 2 has 3 cells for 2 columns'],
  ['a.csv', '1;1,250\n2;3\n', "line 1, column 2 holds '1,250'"],
  ['a.csv', 'a,1,2\nb,3,4\nTotal,4,6\n', "line 3 looks like a spreadsheet's totals"],
  ['a.csv', '1,2\n3,1e99\n', 'line 2, value 2: 1e+99'],
  ['a.jsonl', '[1,2]\n[3]\n', 'line 2 has 1 values, but line 1 has 2'],
  ['a.jsonl', '[1,2]\n[3,\n', 'line 2 is not JSON'],
  ['a.jsonl', '[1,null]\n', 'line 1, value 2: null'],
  ['a.jsonl', '{"a":[1],"b":[2]}\n', "'a' and 'b' could each be the vector"],
  ['a.jsonl', '{"vector":[1]}\n{"id":2}\n', "line 2 has undefined under 'vector'"],
];

describe('files of vectors', () => {
  let folder: string;
  before(() => (folder = mkdtempSync(join(tmpdir(), 'nbnn-vectors-'))));
  after(() => rmSync(folder, { recursive: true }));

  function saved(name: string, content: string | Buffer): string {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  }

  for (const [name, content] of Object.entries(GOOD)) {
    it(`reads ${name}`, async () => {
      const { base } = await readVectorFile(saved(name, content));
      expect(base).to.deep.equal({ values: FLOATS, dimensions: 3 });
    });
  }

  for (const [name, content, cause] of BAD) {
    it(`refuses ${name}: ${cause}`, () =>
      expectFailure(readVectorFile(saved(name, content)), 'DAMAGED_FILE', name, cause));
  }

  it('names a missing file and an unknown format', async () => {
    for (const name of ['no.fvecs', 'no.npy', 'no.hdf5', 'no.csv', 'no.jsonl']) {
      await expectFailure(readVectorFile(join(folder, name)), 'FILE_NOT_FOUND', name);
    }
    await expectFailure(readVectorFile(saved('a.xlsx', '')), 'WRONG_FORMAT', 'a.xlsx', '.csv');
  });

  it('takes the field that is asked for', async () => {
    const jsonl = await readVectorFile(saved('a.jsonl', '{"a":[1],"b":[2]}'), 'b');
    const csv = await readVectorFile(saved('a.csv', 'a,b\n[1],[2]'), 'b');
    expect([...jsonl.base.values, ...csv.base.values]).to.deep.equal([2, 2]);
  });

  it('keeps bytes as bytes, across chunks', async () => {
    const rows = { values: new Uint8Array(5e6).map((_, i) => i % 251), dimensions: 1000 };
    await writeVecs(join(folder, 'a.bvecs'), rows);
    const { values } = await readVecs(join(folder, 'a.bvecs'), 'uint8');
    expect(Buffer.compare(values as Uint8Array, rows.values)).to.equal(0);
  });

  it('reads the vectors, queries and metric of ann-benchmarks', async () => {
    const h5 = await import('h5wasm/node');
    await h5.ready;
    const path = join(folder, 'a.hdf5');
    const file = new h5.File(path, 'w');
    file.create_dataset({ name: 'train', data: FLOATS, shape: [2, 3] });
    file.create_dataset({ name: 'test', data: Float64Array.of(1, 2, 3), shape: [1, 3] });
    file.create_attribute('distance', 'angular');
    file.close();
    expect(await readVectorFile(path)).to.deep.equal({
      base: { values: FLOATS, dimensions: 3 },
      queries: { values: Float32Array.of(1, 2, 3), dimensions: 3 },
      metric: 'cosine',
    });
    await expectFailure(
      readVectorFile(path, 'base'),
      'DAMAGED_FILE',
      "no data set 'base'",
      'train',
    );
  });

  describe('as vectors and queries', () => {
    const defaults = { queryCount: 100, size: 50, dimensions: 4, seed: 0 };

    it('holds queries out of the vectors', async () => {
      const numbers = Array.from({ length: 30 }, (_, i) => i);
      const file = saved('a.jsonl', numbers.map((i) => `[${i}]`).join('\n'));
      const { base, queries } = await loadSplit({ ...defaults, file, dtype: 'uint8' });
      expect(queries.values).to.be.instanceOf(Uint8Array).with.length(3);
      expect([...base.values, ...queries.values]).to.have.members(numbers);
    });

    it('refuses what no index would take', async () => {
      const file = saved('a.jsonl', '[1,300]\n[0,0]');
      const refuses = (options: object, cause: string) =>
        expectFailure(loadSplit({ ...defaults, file, ...options }), 'INVALID_DATASET', cause);
      await refuses({ dtype: 'uint8' }, 'row 1 holds 300');
      await refuses({ metric: 'cosine' }, 'row 2 is all zeros');
      await refuses({ queryFile: saved('b.jsonl', '[1]') }, 'the queries have 1 dimensions');
    });
  });

  for (const extension of ['.fvecs', '.npy', '.csv', '.jsonl']) {
    it(`gives whole rows or an NbnnError for any damaged ${extension}`, async function () {
      this.timeout(0);
      const seeds = Object.entries(GOOD).filter(([name]) => name.endsWith(extension));
      let read = 0;
      const property = fc.asyncProperty(
        mutationsOf(seeds.map(([, content]) => Buffer.from(content))),
        (content) =>
          readVectorFile(saved(`fuzz${extension}`, content)).then(
            ({ base: { values, dimensions } }) => {
              read++;
              const whole = values.length > 0 && values.length % dimensions === 0;
              return whole && values.length <= content.length && values.every(Number.isFinite);
            },
            (error) => error instanceof NbnnError && error.code === 'DAMAGED_FILE',
          ),
      );
      await fc.assert(property, { seed: 1, numRuns: FUZZ_RUNS });
      expect(read).to.be.within(FUZZ_RUNS / 20, FUZZ_RUNS - FUZZ_RUNS / 20);
    });
  }
});
