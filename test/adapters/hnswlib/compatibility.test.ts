import { expect } from 'chai';
import fc from 'fast-check';
import { clusteredRows } from '../../../lib/bench/clustered';
import { rowOf } from '../../../lib/bench/rows';
import { Random } from '../../../lib/core/random';
import ours, * as named from '../../../lib/adapters/hnswlib';
import { expectAlike, outcome } from './helpers';
import { describeBesideReal, real } from './peer';

type Call = [method: string, ...args: unknown[]];

const CLASSES = Object.keys(real ?? {}).filter((name) => typeof real[name] === 'function');

function expectSameRun(name: string, constructorArgs: unknown[], calls: Call[]) {
  const [mine, theirs] = [ours, real].map((library: any) => new library[name](...constructorArgs));
  for (const [method, ...args] of calls) {
    const [actual, expected] = [mine, theirs].map((index) =>
      outcome(() => {
        const value = index[method](...args);
        // Its void methods return null.
        return method === 'getIdsList' ? value.sort() : (value ?? undefined);
      }),
    );
    expectAlike(actual, expected, `${name}.${method}(${JSON.stringify(args)})`);
  }
}

const methodsOf = (type: any) =>
  Object.getOwnPropertyNames(type.prototype).filter((name) => name !== 'constructor');

describeBesideReal('nbnn/hnswlib, beside hnswlib-node', () => {
  it('has the same classes and methods, as named and default exports', () => {
    expect(CLASSES).to.have.members(Object.keys(ours));
    for (const [name, type] of Object.entries(ours)) {
      expect((named as any)[name]).to.equal(type);
      for (const method of methodsOf(real[name])) expect(type).to.respondTo(method);
    }
  });

  it('refuses the same constructor calls', () => {
    const calls = [
      [],
      [3],
      ['3'],
      ['l2'],
      [1, 3],
      ['l2', '3'],
      ['cos', 3],
      ['ip', 3.7],
      ['l2', 3, 4],
    ];
    for (const name of CLASSES) {
      for (const args of calls) {
        const [actual, expected] = [ours, real].map((library: any) =>
          outcome(() => new library[name](...args).getNumDimensions()),
        );
        expect(actual, `${name}(${args})`).to.deep.equal(expected);
      }
    }
  });

  it('measures the same distances in its spaces', () => {
    const points = [[1, 2, 3], [0.1, -5, 1e4], [1, 2], new Float32Array(3), undefined];
    const calls = points.flatMap((a) => points.map((b): Call => ['distance', a, b]));
    for (const name of ['L2Space', 'InnerProductSpace']) {
      expectSameRun(name, [3], [['distance'], ['distance', [1, 2, 3]], ...calls]);
    }
  });

  for (const name of ['HierarchicalNSW', 'BruteforceSearch'] as const) {
    it(`gives ${name}'s errors for wrong arguments, before and after initIndex`, () => {
      const point = [1, 2, 3];
      const lists = [
        [],
        [1],
        ['x', 1],
        [null],
        [point],
        [point, 'x'],
        [[1, 2], 1],
        [point, 1, 'x'],
        [point, 9],
        [point, 0],
        [1, 'x'],
        [1, 2, 3, 4, 5],
      ];
      const calls = methodsOf(real[name])
        .filter((method) => !/^(read|write|init)Index/.test(method))
        .flatMap((method) => lists.map((args): Call => [method, ...args]));
      const files = ['readIndex', 'readIndexSync', 'writeIndex', 'writeIndexSync'].flatMap(
        (method): Call[] => [[method], [method, 1], [method, 'x', 'x']],
      );
      expectSameRun(name, ['l2', 3], [...calls, ...files, ['writeIndexSync', 'x']]);
      for (const call of calls) {
        // hnswlib's BruteforceSearch reads out of bounds when k is above its count.
        const points = [0, 1, 2].map((label): Call => ['addPoint', [label, 0, 1], label]);
        expectSameRun(name, ['l2', 3], [['initIndex', 3], ...points, call]);
      }
    });

    it(`reads ${name}.initIndex alike`, () => {
      const options = [
        {},
        { maxElements: '1' },
        { maxElements: 4, m: 'x' },
        { maxElements: 4, efConstruction: undefined },
        { maxElements: 4, allowReplaceDeleted: 1 },
        { maxElements: 7, m: 8, randomSeed: 1 },
      ];
      const lists = [
        [],
        ['x'],
        [5, 'x'],
        [5, 8, 'x'],
        [5, 8, 9, 'x'],
        [5, 8, 9, 1, 'x'],
        [6.5],
        [9, undefined, 50],
      ];
      const calls = [...lists, ...options.map((option) => [option])].flatMap((args): Call[] => [
        ['initIndex', ...args],
        ['getMaxElements'],
      ]);
      expectSameRun(name, ['ip', 2], calls);
    });
  }

  const label = fc.nat(7);
  // Random values make ties unlikely, and hnswlib breaks one at the kth place by chance.
  const point = fc.noBias(fc.nat()).map((seed) => {
    const random = new Random(seed);
    return [random.gaussian(), random.gaussian(), random.gaussian()];
  });
  const space = fc.constantFrom('l2', 'ip', 'cosine');
  const filter = fc.constantFrom(undefined, (id: number) => id % 2);

  it('gives the same results for any sequence of calls', () => {
    const call = fc.oneof(
      { weight: 4, arbitrary: fc.tuple(fc.constant('addPoint'), point, label) },
      { weight: 3, arbitrary: fc.tuple(fc.constant('searchKnn'), point, label, filter) },
      {
        weight: 4,
        arbitrary: fc.tuple(fc.constantFrom('markDelete', 'unmarkDelete', 'getPoint'), label),
      },
      fc.tuple(fc.constant('resizeIndex'), fc.integer({ min: 1, max: 9 })),
      fc.tuple(fc.constantFrom('getIdsList', 'getCurrentCount', 'getMaxElements', 'getEf')),
    ) as fc.Arbitrary<Call>;
    const property = fc.property(
      space,
      fc.boolean(),
      fc.array(call, { minLength: 40 }),
      (name, replaces, calls) =>
        expectSameRun(
          'HierarchicalNSW',
          [name, 3],
          [['initIndex', 6, 16, 200, 100, replaces], ...calls],
        ),
    );
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it('searches by brute force alike', () => {
    const property = fc.property(
      space,
      fc.array(point, { minLength: 9, maxLength: 9 }),
      filter,
      (name, points, passes) =>
        expectSameRun(
          'BruteforceSearch',
          [name, 3],
          [
            ['initIndex', 7],
            ...points.map((values, at): Call => ['addPoint', values, at % 8]),
            ['searchKnn', points[7], 7, passes],
            ['removePoint', 2],
            ['removePoint', 99],
            ['getCurrentCount'],
            ['searchKnn', points[7], 3],
          ],
        ),
    );
    fc.assert(property, { seed: 2, numRuns: 30 });
  });

  it('reuses the places of deleted points alike', () => {
    expectSameRun(
      'HierarchicalNSW',
      ['l2', 1],
      [
        ['initIndex', { maxElements: 3, allowReplaceDeleted: true }],
        ...[0, 1, 2].map((id): Call => ['addPoint', [id], id]),
        ['markDelete', 0],
        ['markDelete', 2],
        ['addPoint', [5], 5],
        ['addPoint', [5], 5, true],
        ['getIdsList'],
        ['addPoint', [6], 6, true],
        ['addPoint', [7], 7, true],
        ['unmarkDelete', 0],
        ['searchKnn', [0], 3],
      ],
    );
  });

  it('treats ties, odd labels and zero vectors alike', () => {
    expectSameRun(
      'HierarchicalNSW',
      ['cosine', 2],
      [
        ['initIndex', 5],
        ['addPoint', [2, 0], 9],
        ['addPoint', [1, 0], 4.9],
        ['addPoint', [0, 0], -1],
        ['addPoint', [-1, 0], 3],
        ['searchKnn', [1, 0], 5],
        ['searchKnn', [0, 0], 4],
        ['getPoint', 2 ** 32 - 1],
        ['getCurrentCount'],
      ],
    );
  });

  it('refuses a value that is not finite, and stays as it was', () => {
    const index = new ours.HierarchicalNSW('l2', 2);
    index.initIndex(2);
    index.addPoint([1, 2], 0);
    expect(() => index.addPoint([1, NaN], 0)).to.throw('value 1 of the point, but got NaN');
    expect(() => index.addPoint([1, '2' as any], 0)).to.throw('A number was expected');
    expect(index.searchKnn([1, 2], 2)).to.deep.equal({ distances: [0], neighbors: [0] });
  });

  it('finds as many true neighbours at the same ef, once it is no longer exact', () => {
    const [size, dimensions] = [8500, 256];
    const rows = clusteredRows(size + 100, dimensions, 1);
    const indexes = [
      new ours.HierarchicalNSW('l2', dimensions),
      new real.HierarchicalNSW('l2', dimensions),
      new real.BruteforceSearch('l2', dimensions),
    ];
    const [mine, theirs, exact] = indexes.map((index) => {
      index.initIndex(
        ...((index instanceof real.BruteforceSearch ? [size] : [size, 16, 40]) as [number]),
      );
      for (let row = 0; row < size; row++) index.addPoint([...rowOf(rows, row)], row);
      return Array.from(
        { length: 100 },
        (_, i) => index.searchKnn([...rowOf(rows, size + i)], 10).neighbors,
      );
    });
    const hits = (found: number[][]) =>
      found.flatMap((ids, i) => ids.filter((id) => exact[i].includes(id))).length;
    expect(hits(mine)).to.be.at.least(hits(theirs));
  });
});
