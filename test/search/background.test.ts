// Merges in the background, compaction, and what files hold.
import { stat } from 'node:fs/promises';
import { expect } from 'chai';
import { cpuQuota } from '../../lib/core/cores';
import { Random } from '../../lib/core/random';
import { VectorIndex } from '../../lib/search';
import { KINDS } from './support/kinds';
import { eventually, rowOf, Twin } from './support/model';
import { clustered, range } from './support/vectors';

for (const [title, kind] of KINDS) {
  describe(`${title}: upkeep`, () => {
    const draw = clustered(12);
    const rows = draw(6000);

    it('folds small writes into the main segment, and loses none that come meanwhile', async () => {
      const twin = await Twin.of({ dimensions: 12, ...kind }, rows.slice(0, 4000));
      const random = new Random(2);
      let merges = 0;
      for (let step = 0, removed = 0; merges < 3 || step < 300; step++) {
        const ids = range(10).map(() => random.below(4500));
        await (step % 4 === 0 ? twin.remove(ids) : twin.add(draw(10), ids));
        merges += Number(twin.index.stats().removed < removed);
        ({ removed } = twin.index.stats());
      }
      await eventually(() => twin.index.stats().segments <= 2 && twin.index.stats().removed < 800);
      expect(twin.index.ids()).to.deep.equal([...twin.rows.keys()]);
      expect(await twin.recall(draw(40))).to.be.at.least(0.95);
    });

    it('is after compact() what a first add of the same vectors would be', async () => {
      const twin = new Twin({ dimensions: 12, ...kind, threads: 3 });
      for (let first = 0; first < 2400; first += 200)
        await twin.add(rows.slice(first, first + 300), range(300, first));
      await twin.remove(range(500));
      await twin.index.compact();
      const fresh = await Twin.of(
        { dimensions: 12, ...kind, threads: 1 },
        [...twin.rows.values()],
        [...twin.rows.keys()],
      );
      expect(twin.index.stats()).to.include({ removed: 0, segments: 1 });
      expect(twin.index.toBuffer().equals(fresh.index.toBuffer())).to.equal(true);
    });

    for (const dtype of ['float32', 'int8'] as const) {
      it(`saves nothing of removed or replaced ${dtype} vectors, and finds the rest`, async () => {
        const make = clustered(12, dtype);
        const twin = new Twin({ dimensions: 12, ...kind, dtype });
        const add = async (names: string[], label: string) => {
          const vectors = make(names.length);
          twin.record(
            vectors,
            await twin.index.add(vectors, names, {
              metadata: names.map((name) => ({ note: `${label} ${name}` })),
            }),
          );
        };
        await add(
          range(4000).map((i) => `<${i}>`),
          'old',
        );
        await add(['<4000>', '<4001>'], 'old');
        const doomed = [...range(40).map((i) => `<${97 * i}>`), '<4000>'];
        const bytesOf = (id: string) => Buffer.from(twin.index.get(id)!.buffer);
        const traces = [...doomed, ...doomed.map(bytesOf), 'old <5>', bytesOf('<5>'), 'old <6>'];
        expect(twin.index.toBuffer().includes('old <97>')).to.equal(true);
        await twin.remove(doomed);
        await add(['<5>'], 'new');
        await twin.index.setMetadata('<6>', { note: 'new' });

        const file = twin.index.toBuffer();
        expect(traces.filter((trace) => file.includes(trace))).to.deep.equal([]);
        twin.index = VectorIndex.fromBuffer(file);
        expect(twin.index.stats().removed).to.equal(0);
        expect(twin.index.ids().map((id) => [id, [...twin.index.get(id)!]])).to.deep.equal([
          ...twin.rows,
        ]);
        expect(await twin.recall(make(40))).to.be.at.least(0.95);
      });
    }
  });
}

describe('calls beside long work', () => {
  const draw = clustered(32);
  const values = new Float32Array(draw(30_000).flat());

  it('answers writes and searches while compact() runs', async () => {
    using index = new VectorIndex({ dimensions: 32, type: 'graph', checks: 200 });
    await index.add(values);
    await index.remove(0);
    let isDone = false;
    const compacting = index.compact().then(() => (isDone = true));
    const [id] = await index.add(draw(1));
    await index.remove(1);
    expect(rowOf(await index.searchBatch([index.get(id)!], 1), 0).ids).to.deep.equal([id]);
    expect(isDone).to.equal(false);
    await compacting;
    expect([index.has(0), index.has(1), index.has(id), index.size]).to.deep.equal([
      false,
      false,
      true,
      29_999,
    ]);
  });

  it("leaves libuv's threads to the program", async () => {
    const controller = new AbortController();
    let finished = 0;
    const builds = range(6).map(() =>
      new VectorIndex({ dimensions: 32, type: 'graph', threads: 1 })
        .add(values, undefined, controller)
        .then(
          () => finished++,
          () => undefined,
        ),
    );
    for (let i = 0; i < 20; i++) await stat(__filename);
    expect(finished).to.equal(0);
    controller.abort();
    await Promise.all(builds);
  });

  it('gives batches that wait together their own results', async () => {
    using index = new VectorIndex<string>({ dimensions: 32, type: 'ivf' });
    await index.add(values.subarray(0, 32 * 3000), range(3000).map(String), {
      metadata: range(3000).map((n) => ({ n })),
    });
    const batches = range(12).map((i) => draw(i % 5));
    const search = (queries: number[][], i: number) =>
      index.searchBatch(queries, 3 + (i % 2), { metadata: true });
    const apart = [];
    for (const [i, queries] of batches.entries()) apart.push(await search(queries, i));
    expect(await Promise.all(batches.map(search))).to.deep.equal(apart);
  });
});

describe("a container's CPU quota", () => {
  const quota = (files: Record<string, string>) => cpuQuota((path) => files[path] ?? '');

  it('is the least of its control group and those above it', () => {
    expect(
      quota({
        '/proc/self/cgroup': '0::/pod/box\n',
        '/sys/fs/cgroup/pod/box/cpu.max': 'max 100000\n',
        '/sys/fs/cgroup/pod/cpu.max': '150000 100000\n',
      }),
    ).to.equal(1.5);
    expect(
      quota({
        '/proc/self/cgroup': '4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n',
        '/sys/fs/cgroup/cpu,cpuacct/docker/1/cpu.cfs_quota_us': '-1\n',
        '/sys/fs/cgroup/cpu,cpuacct/docker/1/cpu.cfs_period_us': '100000\n',
        '/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us': '200000\n',
        '/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us': '100000\n',
      }),
    ).to.equal(2);
    expect(quota({})).to.equal(Infinity);
  });
});
