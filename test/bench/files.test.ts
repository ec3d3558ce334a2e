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
  'savetxt.txt': '# made on 2 3 2024\n# id x y z\n7.0 0.5 -1.0 2.0\n8.0 3.0 4.25 1000.0\n',
  'savetxt.csv': '# label,x,y,z\n7,0.5,-1,2\n8,3,4.25,1000\n',
  'savetxt of numbers.csv': '# 0,1,2\n0.5,-1,2\n3,4.25,1000\n',
  'numbered.csv': '0,1,2\n0.5,-1.0,2.0\n3.0,4.25,1000.0\n',
  'numbered after words.csv': 'word,0,1,2\na,0.5,-1.0,2.0\nb,3.0,4.25,1000.0\n',
  'word2vec.txt': '2 3\n#the 0.5 -1 2\nof 3 4.25 1000\n',
  'numpy scalars.csv':
    'n,e\n1,"[np.float32(0.5), np.float32(-1.0), np.float32(2.0)]"\n2,"[np.float32(3), np.float32(4.25), np.float32(1e3)]"',
  'postgres.csv': 'n,e\n1,"{0.5,-1,2}"\n2,"{3,4.25,1000}"',
  'printed.csv': 'n,e\n1,"[ 0.5 -1.\n  2. ]"\n2,"tensor([3., 4.25, 1000.], dtype=torch.float16)"',
  'tuples.csv': 'n,e\n1,"(0.5, -1.0, 2.0)"\n2,"(3.0, 4.25, 1000.0)"',
  'two separators.tsv': 'a\t0.5 -1.0 2.0\nb\t3.0 4.25 1000.0\n',
  'nested.jsonl':
    '{"span":[1],"data":{"embedding":[0.5,-1,2]}}\n{"span":[1],"data":{"embedding":"[3,4.25,1000]"}}',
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
  ['a.csv', '0,1,2\n5,3,9\n', 'line 1 may be a heading or a vector: say --header'],
  ['a.csv', '0.0,1.0,2.0,3.0\n.5,.5,.5,.5', 'line 1 may be a heading'],
  ['a.csv', 'd0,d1,d2\n1,2,\n', 'line 2, column 3 is empty'],
  ['a.csv', 'x,y,z\n1,0.5,0.5,0.5\n', '3 headings for 4 columns'],
  ['a.csv', 'year,d0,d1\n2020,0.5,0.5\n', "column 'year' may be a dimension"],
  ['a.csv', '.1,.2,1\n.2,.3,0\n.4,.1,1\n.3,.3,2\n.5,.6,0', "column '3' may be a dimension"],
  ['a.csv', '0,9,4\n1,3,3\n2,8,1\n3,0,0\n4,2,7', "column '1' may be a dimension"],
  ['a.csv', 'n,text,x,y\n9,a,0.5,0.5\n', "column 'text' stands between"],
  ['a.csv', 'n,embedding\n1,AAAAPwAAgL8=\n', "'AAAAPwAAgL8=' is not a finite number"],
  ['a.csv', 'n,e\n1,[0.1 0.2 ... 0.8 0.9]\n', 'line 2 has "..." for most'],
  ['a.csv', 'a,[0.5,1,2,3]\nb,[0.5,1,2,3]\n', "'[0.5'"],
  ['a.csv', 'box,a,b,c,d\n"[1,2]",.1,.2,.3,.4\n', 'choose with --field or --columns'],
  ['a.jsonl', '{"span":[1,2],"embedding":"AAAAPw=="}', "'AAAAPw==' under 'embedding'"],
  ['a.parquet', 'not vectors', 'not a Parquet file'],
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
    for (const name of ['no.fvecs', 'no.npy', 'no.hdf5', 'no.parquet', 'no.csv', 'no.jsonl']) {
      await expectFailure(readVectorFile(join(folder, name)), 'FILE_NOT_FOUND', name);
    }
    await expectFailure(readVectorFile(saved('a.xlsx', '')), 'WRONG_FORMAT', 'a.xlsx', '.csv');
  });

  it('takes the field that is asked for', async () => {
    const jsonl = await readVectorFile(saved('a.jsonl', '{"a":[1],"b":[2]}'), { field: 'b' });
    const csv = await readVectorFile(saved('a.csv', 'a,b\n[1],[2]'), { field: 'b' });
    expect([...jsonl.base.values, ...csv.base.values]).to.deep.equal([2, 2]);
  });

  it('takes the columns and the heading that are asked for, and no flag in vain', async () => {
    const path = saved('a.csv', '0,1,2\n5,3,9\n');
    const read = async (choice: object) => [...(await readVectorFile(path, choice)).base.values];
    expect(await read({ header: true })).to.deep.equal([5, 3, 9]);
    expect(await read({ header: false, columns: ['2-3'] })).to.deep.equal([1, 2, 3, 9]);
    await expectFailure(read({ header: true, columns: ['2-4'] }), 'DAMAGED_FILE', 'columns 1-3');
    const options = {
      file: saved('a.fvecs', FVECS),
      queryCount: 1,
      size: 1,
      dimensions: 1,
      seed: 0,
    };
    await expectFailure(loadSplit({ ...options, columns: ['1'] }), 'INVALID_ARGUMENT', '--columns');
  });

  it('reads Parquet with a column of lists, or a column for each dimension', async () => {
    const { parquetWriteBuffer } = await import('hyparquet-writer');
    const read = (columnData: any[], schema?: any[]) => {
      const bytes = parquetWriteBuffer({ columnData, schema, rowGroupSize: 1 });
      return readVectorFile(saved('a.parquet', Buffer.from(bytes)));
    };
    const schema = [
      { name: 'root', num_children: 2 },
      { name: 'tokens', type: 'INT32', repetition_type: 'REQUIRED' },
      { name: 'e', converted_type: 'LIST', repetition_type: 'OPTIONAL', num_children: 1 },
      { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
      { name: 'element', type: 'FLOAT', repetition_type: 'OPTIONAL' },
    ];
    const lists = (...data: unknown[]) =>
      read(
        [
          { name: 'tokens', data: [7, 8] },
          { name: 'e', data },
        ],
        schema,
      );
    const wide = [0, 1, 2].map((at) => ({
      name: `${at}`,
      data: [VALUES[at], VALUES[at + 3]],
      type: 'DOUBLE',
    }));
    const base = { values: FLOATS, dimensions: 3 };
    expect(await lists(VALUES.slice(0, 3), VALUES.slice(3))).to.deep.equal({ base });
    expect(await read([{ name: 'id', data: [1n, 2n] }, ...wide])).to.deep.equal({ base });
    await expectFailure(lists([1], null), 'DAMAGED_FILE', 'row 2, value 1: null');
  });

  it('reads float16 and the distance ip from HDF5, and names a plug-in that it lacks', async () => {
    const fixture = (name: string) => readVectorFile(join(__dirname, '../fixtures/vectors', name));
    expect(await fixture('float16-ip.h5')).to.deep.include({
      base: { values: FLOATS, dimensions: 3 },
      metric: 'ip',
    });
    await expectFailure(fixture('lzf.h5'), 'UNSUPPORTED', "'lzf'", 'gzip');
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
      readVectorFile(path, { field: 'base' }),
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
