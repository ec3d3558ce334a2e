import { expect } from 'chai';
import { VectorIndex } from '../../lib/search';
import { refuses } from './support/model';
import { clustered, range } from './support/vectors';

describe('VectorIndex input', () => {
  const bad: [string, object, unknown, RegExp][] = [
    ['a wrong length', {}, new Float32Array(5), /multiple of 2 .* row 2 has only 1/],
    ['a ragged row', {}, [[1, 2], [3]], /2 values for row 1 .* got 1 values/],
    ['a row that is no array', {}, [[1, 2], 'ab'], /row 1 .* got 'ab'/],
    ['NaN', {}, new Float32Array([1, 2, 3, NaN]), /row 1, column 1 .* NaN/],
    [
      'Infinity',
      {},
      [
        [1, 2],
        [-Infinity, 0],
      ],
      /row 1, column 0 .* -Infinity/,
    ],
    ['a double beyond float32', {}, new Float64Array([1, 1e39]), /row 0, column 1 .* 1e\+39/],
    ['text', {}, [[1, '2']], /row 0, column 1 .* '2'/],
    ['null', {}, [1, null], /row 0, column 1 .* null/],
    [
      '300 in uint8',
      { dtype: 'uint8' },
      [
        [1, 2],
        [3, 300],
      ],
      /0 to 255 for row 1, column 1 .* 300/,
    ],
    ['a fraction in int8', { dtype: 'int8' }, new Float32Array([0.5, 1]), /-128 to 127 .* 0.5/],
    ['200 in int8', { dtype: 'int8' }, new Uint8Array([1, 200]), /column 1 .* 200/],
    [
      'a zero vector under cosine',
      { metric: 'cosine' },
      [
        [1, 2],
        [0, 1e-60],
      ],
      /zero vector.* row 1/,
    ],
    ['no array', {}, 7, /typed array or an array of rows/],
  ];
  for (const [name, options, vectors, message] of bad) {
    it(`refuses ${name}, and stays as it was`, async () => {
      const index = new VectorIndex({ dimensions: 2, ...options });
      await index.add([[1, 1]]);
      const before = index.toBuffer();
      await refuses(() => index.add(vectors as any), 'INVALID_VECTOR', message);
      await refuses(() => index.addSync(vectors as any), 'INVALID_VECTOR', message);
      await refuses(() => index.searchBatch(vectors as any, 1), 'INVALID_VECTOR', message);
      expect(index.toBuffer().equals(before)).to.equal(true);
    });
  }

  it('names a bad row deep in a large input', async () => {
    const values = new Float32Array(600_000).fill(NaN, 599_999);
    await refuses(
      () => new VectorIndex({ dimensions: 2 }).add(values),
      'INVALID_VECTOR',
      /row 299999,/,
    );
  });

  it('refuses a bad query or search option', async () => {
    const index = new VectorIndex({ dimensions: 2 });
    await refuses(() => index.search([1], 1), 'INVALID_VECTOR', /2 values for query/);
    await refuses(() => index.search([1, NaN], 1), 'INVALID_VECTOR', /column 1 of query/);
    await refuses(() => index.search(null as any, 1), 'INVALID_VECTOR');
    for (const k of [-1, 1.5, NaN, '3'])
      await refuses(() => index.search([1, 2], k as any), 'INVALID_ARGUMENT', /for k/);
    for (const options of [{ checks: 0 }, { radius: NaN }, { efSearch: 3 }, { reach: -1 }, null]) {
      await refuses(() => index.search([1, 2], 1, options as any), 'INVALID_ARGUMENT');
    }
    await refuses(() => index.search([1, 2], 1, { signal: AbortSignal.abort() }), 'ABORTED');
  });

  it('refuses bad options, and lists the valid ones', async () => {
    const create = (options: object) => () => new VectorIndex({ dimensions: 2, ...options });
    await refuses(create({ metric: 'dot' }), 'INVALID_ARGUMENT', /l2, cosine, ip .* 'dot'/);
    await refuses(create({ dimensions: 65_537 }), 'INVALID_ARGUMENT', /from 1 to 65536/);
    await refuses(create({ metrics: 'l2' }), 'INVALID_ARGUMENT', /'metrics'/);
    for (const options of [
      { recall: 0 },
      { recall: 95 },
      { trees: 0 },
      { threads: 0 },
      { seed: -1 },
    ]) {
      await refuses(create(options), 'INVALID_ARGUMENT');
    }
  });

  it('refuses a batch with too many results at once', async () => {
    const index = new VectorIndex({ dimensions: 1 });
    await index.add(range(20_000));
    await refuses(() => index.searchBatch(range(20_000), Infinity), 'LIMIT_EXCEEDED', /split/);
  });

  it('gives the same results for every kind of array', async () => {
    const rows = clustered(5, 'uint8')(50);
    const values = rows.flat();
    const padded = new Float32Array([9, 9, ...values, 9]).subarray(2, -1);
    const inputs = [
      rows,
      values,
      padded,
      new Float64Array(values),
      Buffer.from(values),
      new Int32Array(values),
      rows.map((row) => new Uint16Array(row)),
    ];
    for (const dtype of ['float32', 'uint8'] as const) {
      const results = inputs.map((input) => {
        const index = new VectorIndex({ dimensions: 5, dtype });
        index.addSync(input);
        return [index.search(rows[1], 5), index.search(padded.subarray(5, 10), 5)];
      });
      for (const result of results) expect(result).to.deep.equal([results[0][0], results[0][0]]);
    }
  });

  it('keeps byte distances exact at the largest sizes', () => {
    for (const dimensions of [32_768, 65_536]) {
      const index = new VectorIndex({ dimensions, dtype: 'uint8' });
      const [black, white] = [0, 255].map((value) => new Uint8Array(dimensions).fill(value));
      index.addSync([black, white]);
      for (const query of [black, white]) {
        expect(index.search(query, 2).distances).to.deep.equal([0, dimensions * 255 ** 2]);
      }
    }
  });

  describe('ids', () => {
    it('continues default ids above the largest ever used', async () => {
      const index = new VectorIndex({ dimensions: 1 });
      expect(await index.add([1, 2])).to.deep.equal([0, 1]);
      await index.add([3], [2 ** 32 + 5]);
      await index.remove(index.ids());
      expect(await VectorIndex.fromBuffer(index.toBuffer()).add([4])).to.deep.equal([2 ** 32 + 6]);
    });

    it('refuses ids that are unsafe, mixed, missing or too few', async () => {
      const index = new VectorIndex<any>({ dimensions: 1 });
      for (const ids of [[1, 2 ** 53], [1, 0.5], [1, 'a'], [1, 2n], [1, null], [1], {}]) {
        await refuses(() => index.add([1, 2], ids as any), 'INVALID_ID');
      }
      await index.add([1], ['a']);
      await refuses(() => index.add([1]), 'INVALID_ID', /string ids/);
      await refuses(() => index.add([1], [1]), 'INVALID_ID', /row 0/);
      await refuses(() => index.get(undefined), 'INVALID_ID');
      expect(index.ids()).to.deep.equal(['a']);
    });

    it('takes a lone string as one id, and lets the last of a repeated id win', async () => {
      const index = new VectorIndex<string>({ dimensions: 1 });
      await index.add([1, 2, 3, 4], ['a', 'ab', 'b', 'a']);
      expect(await index.remove('ab')).to.equal(1);
      expect(index.search([0], 5)).to.deep.equal({ ids: ['b', 'a'], distances: [9, 16] });
    });
  });
});
