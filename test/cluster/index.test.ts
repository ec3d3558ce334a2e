import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { connectIndex, saveShard, splitIndex } from '../../lib/cluster';
import { Random } from '../../lib/core/random';
import { type BatchResult, VectorIndex, type VectorIndexOptions } from '../../lib/search';
import { expectFailure, folderMaker } from '../images/helpers';
import { useClusters } from './clusters';
import { freePort } from './redis-server';

const plain = ({ ids, distances, offsets }: BatchResult) =>
  [ids, distances, offsets].map((part) => [...part]);

// Few distinct values, so that many distances tie.
function values(count: number, seed: number): Float32Array {
  const random = new Random(seed);
  return Float32Array.from({ length: count }, () => 1 + random.below(4));
}

describe('a sharded index', () => {
  const newCluster = useClusters();
  const newFolder = folderMaker();

  async function shardsOf(whole: VectorIndex<any>, count: number) {
    const folder = newFolder({});
    const paths = Array.from({ length: count }, (_, at) => join(folder, `${at}.nbnn`));
    await splitIndex(whole, paths);
    return paths;
  }

  function filled(count: number, options: Partial<VectorIndexOptions> = {}, ids?: string[]) {
    const index = new VectorIndex<any>({ dimensions: 5, type: 'flat', ...options });
    index.addSync(values(5 * count, count), ids);
    return index;
  }

  const cases: [string, Partial<VectorIndexOptions>, boolean][] = [
    ['floats', {}, false],
    ['bytes with string ids', { dtype: 'uint8' }, true],
    ['cosine', { metric: 'cosine' }, false],
  ];
  for (const [name, options, named] of cases) {
    it(`answers exactly as the whole does, ties included: ${name}`, async () => {
      const ids = Array.from({ length: 500 }, (_, at) => (named ? `id ${at}` : at));
      const whole = filled(500, options, ids as string[]);
      await whole.remove(ids.slice(100, 120));
      const cluster = await newCluster(...(await shardsOf(whole, 3)));
      const remote = cluster.own(await connectIndex<any>(cluster.options));
      expect(remote.size).to.equal(480);
      const search = fc.record(
        { radius: fc.nat(6), filter: fc.subarray<any>(ids) },
        { requiredKeys: [] },
      );
      await fc.assert(
        fc.asyncProperty(
          fc.nat(9),
          fc.constantFrom(0, 1, 10, 600),
          search,
          async (count, k, limits) => {
            const queries = values(5 * count, k);
            expect(plain(await remote.searchBatch(queries, k, limits))).to.eql(
              plain(await whole.searchBatch(queries, k, limits)),
            );
          },
        ),
        { seed: 1, numRuns: 25 },
      );
      expect(await remote.search([1, 2, 3, 4, 1], 7)).to.eql(whole.search([1, 2, 3, 4, 1], 7));
    });
  }

  it('keeps metadata and its types through shards, and filters by it', async () => {
    const rows = Array.from({ length: 30 }, (_, i) =>
      i === 4 ? undefined : { tenant: `t${i % 3}`, at: new Date(i), tags: [i, { on: null }] },
    );
    const whole = new VectorIndex({ dimensions: 1 });
    await whole.add([...rows.keys()], undefined, { metadata: rows });
    const cluster = await newCluster(...(await shardsOf(whole, 3)));
    const remote = cluster.own(await connectIndex(cluster.options));
    const where = { tenant: 't0', at: { $gte: new Date(7) } };
    expect(await remote.search([10], 3, { where, metadata: true })).to.eql({
      ids: [9, 12, 15],
      distances: [1, 4, 25],
      metadata: [rows[9], rows[12], rows[15]],
    });
    const { metadata } = await remote.searchBatch([4, 29], 1, { metadata: true });
    expect(metadata).to.eql([undefined, rows[29]]);
    expect(await remote.count(where)).to.equal(7);
    for (const tenant of [undefined, new (class Tenant {})()]) {
      await expectFailure(
        remote.search([0], 1, { where: { tenant } as any }),
        'INVALID_ARGUMENT',
        'tenant',
      );
    }
  });

  it('sends a large batch as several jobs, and names a bad row by its place in the whole', async () => {
    const whole = new VectorIndex({ dimensions: 4096, type: 'flat' });
    await whole.add(values(4096 * 20, 1));
    const cluster = await newCluster(...(await shardsOf(whole, 2)));
    const remote = cluster.own(await connectIndex(cluster.options));
    const queries = values(4096 * 300, 2);
    expect(plain(await remote.searchBatch(queries, 3))).to.eql(
      plain(await whole.searchBatch(queries, 3)),
    );
    queries[4096 * 299] = NaN;
    await expectFailure(remote.searchBatch(queries, 3), 'INVALID_VECTOR', 'row 299');
    await expectFailure(
      remote.searchBatch([], 3, { filter: (() => true) as any }),
      'INVALID_ARGUMENT',
      'function',
    );
    await expectFailure(
      remote.searchBatch(values(4096, 1), 3, { signal: AbortSignal.abort() }),
      'ABORTED',
    );
    await remote.dispose();
    await expectFailure(remote.search(values(4096, 1), 3), 'DISPOSED');
  });

  it('names a missing shard, when connecting and later, and answers again once it is back', async () => {
    const whole = filled(30);
    const paths = await shardsOf(whole, 2);
    const cluster = await newCluster(paths[0]);
    await expectFailure(connectIndex(cluster.impatient), 'CLUSTER_UNAVAILABLE', 'shard 2 of 2');
    const worker = await cluster.start(paths[1]);
    const remote = cluster.own(await connectIndex(cluster.impatient));
    await worker.close();
    await expectFailure(remote.search([1, 1, 1, 1, 1], 30), 'CLUSTER_UNAVAILABLE', 'shard 2 of 2');
    await cluster.start(paths[1]);
    expect(await remote.search([1, 1, 1, 1, 1], 30)).to.eql(whole.search([1, 1, 1, 1, 1], 30));
  });

  it('refuses the shard of another index', async () => {
    const [ours, theirs] = [await shardsOf(filled(30), 2), await shardsOf(filled(31), 2)];
    const cluster = await newCluster(ours[0], theirs[1]);
    await expectFailure(connectIndex(cluster.impatient), 'CLUSTER_MISMATCH', ours[0], theirs[1]);
  });

  it('refuses shards that were each given default ids, and leaves them ordinary index files', async () => {
    const folder = newFolder({});
    const paths = [join(folder, 'a'), join(folder, 'b')];
    for (const [index, path] of paths.entries()) {
      await saveShard(filled(10 + index), path, { index, count: 2, family: 'mine' });
    }
    expect((await VectorIndex.load(paths[1])).size).to.equal(11);
    await expectFailure(
      connectIndex((await newCluster(...paths)).options),
      'CLUSTER_MISMATCH',
      'the id 0',
    );
  });
});

describe('connecting to a cluster', () => {
  it('names an unreachable Redis, without its password', async () => {
    const host = `127.0.0.1:${await freePort()}`;
    const connecting = connectIndex({ redis: `redis://me:secret@${host}`, timeout: 500 });
    await expectFailure(connecting, 'CLUSTER_UNAVAILABLE', host, 'ECONNREFUSED');
    expect(await connecting.catch(String)).not.to.include('secret');
  });

  it('has no default address', async () => {
    for (const redis of [undefined, '', '6379', 'redis://']) {
      await expectFailure(connectIndex({ redis } as any), 'INVALID_ARGUMENT', 'redis://host:port');
    }
  });
});
