import { runInNewContext } from 'node:vm';
import { expect } from 'chai';
import { VectorIndex } from '../../lib/search';
import { refuses } from './support/model';
import { useFolder } from './support/process';
import { clustered, range } from './support/vectors';

const nested = (depth: number): any => (depth === 0 ? 1 : { a: nested(depth - 1) });

function indexOf(metadata: any[]) {
  const index = new VectorIndex({ dimensions: 1 });
  index.addSync(range(metadata.length), undefined, { metadata });
  return index;
}

describe('metadata', () => {
  const pathOf = useFolder();

  it('keeps its types in memory, in files, in a log and in a checkpoint', async () => {
    const metadata = [
      {
        texts: ['', '2020-01-01T00:00:00.000Z', 'a\0b', 'é名😀', '\ud800 alone', 'x'.repeat(255)],
        long: 'é'.repeat(70_000),
        numbers: [0, -0, 1.5, Number.MAX_VALUE, Number.MIN_VALUE, -(2 ** 53)],
        others: [true, false, null, [], {}, [[new Date(-1)]], new Date(8.64e15)],
        '': { 'a.b': 1, $gt: 2, é: 3 },
      },
      {},
      undefined,
      nested(32),
      JSON.parse('{ "__proto__": { "admin": true }, "constructor": 1, "toString": 2 }'),
    ];
    const memory = indexOf(metadata);
    await memory.save(pathOf('file'));
    const writer = await VectorIndex.open(pathOf('folder'), { dimensions: 1 });
    await writer.add(range(5), undefined, { metadata });
    const logged = await VectorIndex.open(pathOf('folder'), { readOnly: true });
    await writer.close();
    for (const index of [
      memory,
      VectorIndex.fromBuffer(memory.toBuffer()),
      await VectorIndex.load(pathOf('file'), { mmap: true }),
      logged,
      await VectorIndex.open(pathOf('folder')),
    ]) {
      expect(range(5).map((id) => index.getMetadata(id))).to.deep.equal(metadata);
      expect(index.search([0], 5, { metadata: true }).metadata).to.deep.equal(metadata);
      expect((await index.searchBatch([0], 5, { metadata: true })).metadata).to.eql(metadata);
      expect(index.ids({ texts: '\ud800 alone' })).to.deep.equal([0]);
      await index.close();
    }
  });

  it('treats the names of built-in properties as text', () => {
    const index = indexOf([JSON.parse('{ "__proto__": { "admin": true } }'), { a: 'text' }]);
    const read: any = index.getMetadata(0);
    expect([Object.keys(read), read.admin, ({} as any).admin]).to.eql([
      ['__proto__'],
      undefined,
      undefined,
    ]);
    expect(index.ids({ '__proto__.admin': true })).to.deep.equal([0]);
    expect(index.ids(JSON.parse('{ "__proto__": { "$exists": true } }'))).to.deep.equal([0]);
    for (const key of ['admin', 'constructor', 'toString', 'a.length'])
      expect(index.count({ [key]: { $exists: true } })).to.equal(0);
  });

  it('is copied in and out, without undefined keys, from any realm', async () => {
    const given = { tags: ['a'], gone: undefined, inner: { gone: undefined } };
    const foreign = runInNewContext('({ at: new Date(5), list: [{}] })');
    const index = new VectorIndex({ dimensions: 1 });
    const bare = Object.assign(Object.create(null), { a: 1 });
    const adding = index.add([0, 1, 2], undefined, { metadata: [given, foreign, bare] });
    given.tags.push('b');
    await adding;
    (index.getMetadata(0) as any).tags.push('c');
    (index.search([0], 1, { metadata: true }).metadata![0] as any).tags.push('d');
    expect(range(4).map((id) => index.getMetadata(id))).to.deep.equal([
      { tags: ['a'], inner: {} },
      { at: new Date(5), list: [{}] },
      { a: 1 },
      undefined,
    ]);
    expect(index.search([0], 1)).to.have.keys('ids', 'distances');
  });

  it('is replaced by setMetadata, which keeps the vector, and by an upsert', async () => {
    const index = indexOf([{ a: 1, b: 1 }, { a: 1 }]);
    expect([await index.setMetadata(0, { c: 1 }), await index.setMetadata(9, {})]).to.eql([
      true,
      false,
    ]);
    expect([index.getMetadata(0), index.get(0), index.ids()]).to.eql([
      { c: 1 },
      Float32Array.of(0),
      [0, 1],
    ]);
    await index.add([5], [1]);
    expect([index.getMetadata(1), index.count({ a: 1 }), index.count()]).to.eql([undefined, 0, 2]);
  });

  it('refuses other values by row and key, and changes nothing', async () => {
    const index = indexOf([{ a: 1 }]);
    const values = [
      NaN,
      Infinity,
      1n,
      Symbol(),
      () => 1,
      new Date(NaN),
      /a/,
      new Map(),
      [undefined],
    ];
    for (const bad of [...values, Buffer.of(1), new (class Point {})(), new Array(2 ** 30)]) {
      const metadata = [{}, { outer: [{ inner: bad }] }];
      const place = /the key "outer\.0\.inner(\.0)?" of row 1 of metadata/;
      await refuses(() => index.add([1, 2], [0, 1], { metadata }), 'INVALID_ARGUMENT', place);
      await refuses(() => index.addSync([1, 2], [0, 1], { metadata }), 'INVALID_ARGUMENT', place);
      await refuses(() => index.setMetadata(0, { bad }), 'INVALID_ARGUMENT', /the key "bad/);
    }
    for (const metadata of [[], [{}, {}], {}, null, [null], [[]], ['text'], [new Date()]] as any[])
      await refuses(() => index.add([1], [0], { metadata }), 'INVALID_ARGUMENT', /metadata/);
    for (const runs of [[2], [0], [-1], [0.5], [1, 0], null] as any[])
      await refuses(
        () => index.add([1], [0], { metadata: [{}], runs }),
        'INVALID_ARGUMENT',
        /runs/,
      );
    expect([index.ids(), index.getMetadata(0)]).to.deep.equal([[0], { a: 1 }]);
  });

  it('and where have limits', async () => {
    const index = indexOf([{}]);
    const cycle: any = {};
    cycle.self = cycle;
    const doubling = range(30).reduce((inner: any) => [inner, inner], 'x'.repeat(1000));
    for (const value of [nested(33), cycle, 'x'.repeat(2 ** 24), doubling]) {
      await refuses(() => index.setMetadata(0, { value }), 'LIMIT_EXCEEDED', /the key "value/);
      await refuses(() => index.count({ value }), 'LIMIT_EXCEEDED', /the key "value/);
    }
    const deep = (depth: number) =>
      range(depth).reduce((inner: any) => ({ $nor: [inner] }), { a: 1 });
    const negated = (depth: number) =>
      range(depth).reduce((inner: any) => ({ $not: inner }), { $eq: 1 });
    expect([index.count(deep(31)), index.count({ a: negated(29) })]).to.deep.equal([1, 1]);
    const many = { $or: range(5000).map((a) => ({ a })) };
    for (const where of [deep(32), { a: negated(31) }, many, { ['a.'.repeat(32)]: 1 }])
      await refuses(() => index.count(where), 'LIMIT_EXCEEDED');
    expect(index.count({ a: { $nin: range(100_000) } })).to.equal(1);
  });
});

describe('where', () => {
  it('refuses a mistake by its key, in every call', async () => {
    const index = indexOf([{ tenant: 'a' }]);
    const mistakes: [any, RegExp][] = [
      [{ tenant: undefined }, /"tenant"/],
      [{ tenant: { $ne: undefined } }, /"tenant\.\$ne"/],
      [{ tenant: { $in: ['a', undefined] } }, /"tenant\.\$in"/],
      [{ tenant: { name: undefined } }, /"tenant\.name"/],
      [{ $or: [{ tenant: undefined }] }, /"\$or\.tenant"/],
      [{ $and: undefined }, /"\$and"/],
      [{ $or: [] }, /"\$or"/],
      [{ $nor: [5] }, /"\$nor"/],
      [{ $not: { tenant: 'a' } }, /"\$not"/],
      [{ $where: 'true' }, /"\$where"/],
      [{ tenant: { $regex: 'a' } }, /"tenant\.\$regex"/],
      [{ tenant: /a/ }, /"tenant"/],
      [{ tenant: { $gt: 1, name: 2 } }, /"tenant\.name"/],
      [{ tenant: { name: { $gt: 1 } } }, /\$gt.*"tenant\.name"/],
      [{ tenant: { $in: [{ $gt: 1 }] } }, /\$gt.*"tenant\.\$in"/],
      [{ tenant: { $in: 'a' } }, /"tenant\.\$in"/],
      [{ tenant: { $exists: 'no' } }, /"tenant\.\$exists"/],
      [{ tenant: { $not: 'a' } }, /"tenant\.\$not"/],
      [{ tenant: { $lt: NaN } }, /"tenant\.\$lt"/],
      [{ tenant: { $lt: [1] } }, /"tenant\.\$lt"/],
      [{ [Symbol('or')]: [{ tenant: 'b' }] }, /Symbol\(or\)/],
      ...[null, 'tenant', [], new Map(), () => true].map((where): any => [where, /where/]),
    ];
    for (const [where, message] of mistakes) {
      for (const call of [
        () => index.count(where),
        () => index.ids(where),
        () => index.search([0], 1, { where }),
        () => index.searchBatch([0], 1, { where }),
        () => index.removeWhere(where),
        () => index.write({ remove: 0, removeWhere: where }),
      ])
        await refuses(call, 'INVALID_ARGUMENT', message);
    }
    expect(index.size).to.equal(1);
  });

  it('removes nothing without a condition', async () => {
    const index = indexOf([{ a: 1 }, { a: 2 }]);
    for (const where of [undefined, {}, { $and: [{}] }, { $or: [{ a: 1 }, {}] }] as any[])
      await refuses(() => index.removeWhere(where), 'INVALID_ARGUMENT');
    expect([index.count({}), await index.removeWhere({ a: 1 }), index.ids()]).to.eql([2, 1, [1]]);
  });

  it('lets write remove and add as one change, or not at all', async () => {
    const index = indexOf([{ document: 1 }, { document: 1 }, { document: 2 }, { document: 3 }]);
    const removal = { remove: [3, 0, 99], removeWhere: { document: 1 } };
    await refuses(() => index.write({ ...removal, add: { vectors: [NaN] } }), 'INVALID_VECTOR');
    await refuses(
      () => index.write({ ...removal, add: { vectors: [1], ids: ['a'] as any } }),
      'INVALID_ID',
    );
    expect(index.size).to.equal(4);
    const add = { vectors: [7], ids: [1], metadata: [{ document: 1 }] };
    expect(await index.write({ ...removal, add })).to.deep.equal({ removed: 3, ids: [1] });
    expect([index.ids(), index.ids({ document: 1 })]).to.deep.equal([[2, 1], [1]]);
  });

  it('works beside filter and radius', async () => {
    const index = indexOf(range(1000).map((n) => ({ odd: n % 2 === 1 })));
    for (const filter of [(id: number) => id % 3 === 0, range(333).map((i) => 3 * i)]) {
      const options = { where: { odd: true }, filter, radius: 400 };
      expect(index.search([0], 10, options).ids).to.deep.equal([3, 9, 15]);
      expect([...(await index.searchBatch([0], 10, options)).ids]).to.deep.equal([3, 9, 15]);
    }
  });

  for (const type of ['ivf', 'graph'] as const) {
    it(`scans the few that pass, and searches the ${type} for the many`, async () => {
      const rows = clustered(32)(40_020);
      const index = new VectorIndex({ dimensions: 32, type });
      await index.add(rows.slice(20), undefined, { metadata: range(40_000).map((n) => ({ n })) });
      for (const [passing, most] of [
        [10, 10],
        [200, 200],
        [36_000, 6000],
      ]) {
        const where = { n: { $lt: passing } };
        let [hits, examined] = [0, 0];
        for (const query of rows.slice(0, 20)) {
          const { ids, work } = index.search(query, 10, { where, work: true });
          const truth = index.search(query, 10, { filter: range(passing), checks: Infinity });
          hits += ids.filter((id) => truth.ids.includes(id)).length;
          examined += work!.examined;
        }
        expect(hits / 200).to.be.at.least(0.95);
        expect(examined / 20).to.be.at.most(most);
      }
    });

    it(`returns nothing that it excludes from ${type}, under writes and merges`, async () => {
      const rows = clustered(8);
      const index = new VectorIndex({ dimensions: 8, type });
      const tenants = range(3000).map((id) => id % 3);
      const metadata = tenants.map((tenant, id) => ({ tenant, id }));
      await index.add(rows(3000), undefined, { metadata });
      let [merges, removed] = [0, 0];
      for (let round = 0; round < 60; round++) {
        const where = { tenant: round % 3 };
        const ids = range(40).map((i) => (997 * round + 31 * i) % 3000);
        const before = [...tenants];
        const searching = index.searchBatch(rows(2), 50, { where, metadata: true });
        for (const id of ids) tenants[id] = (tenants[id] + 1) % 3;
        const moved = ids.map((id) => ({ tenant: tenants[id], id }));
        await Promise.all([
          index.add(rows(30), ids.slice(10), { metadata: moved.slice(10) }),
          ...moved.slice(0, 10).map((each) => index.setMetadata(each.id, each)),
        ]);
        const single = index.search(rows(1)[0], 50, { where, metadata: true });
        for (const [found, state] of [
          [await searching, before],
          [single, tenants],
        ] as const) {
          expect(found.ids.length).to.be.oneOf([50, 100]);
          const wrong = [...found.ids].filter(
            (id, i) => state[id] !== where.tenant || found.metadata![i]!.id !== id,
          );
          expect(wrong).to.deep.equal([]);
        }
        if (round % 20 === 15) await index.compact();
        if (removed > (removed = index.stats().removed)) merges++;
      }
      expect(merges).to.be.at.least(3);
    });
  }
});
