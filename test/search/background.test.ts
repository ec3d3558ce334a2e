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

  describe('a graph of bytes that were loaded in batches', () => {
    const options = { dimensions: 64, dtype: 'uint8', type: 'graph', threads: 1 } as const;
    const make = clustered(64, 'uint8');
    const rows = make(40_000);
    // A few equal ones, which share a node.
    for (const i of range(50)) rows[700 * i + 1] = rows[i];
    const batches = range(10).map(
      (i) => new Uint8Array(rows.slice(4000 * i, 4000 * (i + 1)).flat()),
    );

    /** Resolves once a draft, which has no links, has taken the place of the old segments. */
    async function drafted() {
      const twin = new Twin(options);
      twin.record(rows, range(rows.length));
      for (const batch of batches) twin.index.addSync(batch);
      const controller = new AbortController();
      const compacting = twin.index.compact({ signal: controller.signal });
      await eventually(() => twin.index.stats().segments === 1);
      expect(twin.index.stats().bytes / rows.length).to.be.below(80);
      return { twin, controller, compacting };
    }

    it('lets go of them before it is linked, and ends as a first add would', async () => {
      const { twin, compacting } = await drafted();
      const file = twin.index.toBuffer();
      await compacting;
      const fresh = await Twin.of(options, rows);
      expect(twin.index.toBuffer().equals(fresh.index.toBuffer())).to.equal(true);

      twin.index = VectorIndex.fromBuffer(file);
      for (const effort of [{}, { reach: 0.1 }, { checks: 50 }])
        expect(await twin.recall(make(9), 10, effort)).to.equal(1);
    });

    it('keeps the writes that come meanwhile, and is built after all if that is aborted', async () => {
      for (const aborts of [false, true]) {
        const { twin, controller, compacting } = await drafted();
        if (aborts) controller.abort();
        const ended = compacting.then(
          () => 'done',
          ({ code }) => code,
        );
        await twin.remove(range(100));
        await twin.add(make(3), [200, 201, 50_000]);
        await twin.index.setMetadata(300, { kept: true });
        expect(await ended).to.equal(aborts ? 'ABORTED' : 'done');
        await eventually(() => twin.index.stats().reach !== undefined);
        expect(twin.index.ids()).to.deep.equal([...twin.rows.keys()]);
        expect(twin.index.getMetadata(300)).to.deep.equal({ kept: true });
        expect(await twin.approximateRecall(make(30))).to.be.at.least(0.95);
      }
    });
  });

  it("leaves libuv's threads to the program", async () => {
    const controller = new AbortController();
    let finished = 0;
    const builds = range(6).map(() =>
      new VectorIndex({ dimensions: 32, type: 'graph', threads: 1 })
        .add(values, undefined, { signal: controller.signal })
        .then(
          () => finished++,
          ({ code }) => code,
        ),
    );
    for (let i = 0; i < 20; i++) await stat(__filename);
    expect(finished).to.equal(0);
    controller.abort();
    expect(await Promise.all(builds)).to.deep.equal(range(6).map(() => 'ABORTED'));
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
