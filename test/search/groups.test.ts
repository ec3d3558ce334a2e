import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'chai';
import { Random } from '../../lib/core/random';
import { native } from '../../lib/native';
import { type GroupResult, VectorIndex } from '../../lib/search';
import { distance, mean, refuses } from './support/model';
import { clustered, range, type Row } from './support/vectors';

const by = 'doc';

/** Brute force over what `get` and `getMetadata` give. */
function modelOf(
  index: VectorIndex<any>,
  passes: (id: any, metadata: any) => boolean = () => true,
) {
  const groups = new Map<string, { group: unknown; members: { id: any; row: any }[] }>();
  for (const id of index.ids()) {
    const metadata = index.getMetadata(id);
    const group = metadata?.[by];
    if (group === undefined || !passes(id, metadata)) continue;
    const key = typeof group + JSON.stringify(group);
    if (!groups.has(key)) groups.set(key, { group, members: [] });
    groups.get(key)!.members.push({ id, row: index.get(id) });
  }
  return (queries: Row[]) =>
    Array.from(groups.values(), ({ group, members }) => {
      const table = queries.map((query) =>
        members.map(({ row }) => distance(index.metric, query, row)),
      );
      const least = table.map((row) => row.reduce((a, b) => Math.min(a, b)));
      const nearest = Math.min(...least);
      const ids = members.filter((_, i) => table.some((row) => isClose(row[i], nearest)));
      return { group, distance: least.reduce((a, b) => a + b), ids: ids.map(({ id }) => id) };
    }).sort((a, b) => a.distance - b.distance);
}

const isClose = (a: number, b: number) => Math.abs(a - b) <= 1e-9 * Math.abs(b) + 1e-11;

/** Checks all that must hold of any result, and returns its recall. */
function score(found: GroupResult<any>, truth: ReturnType<ReturnType<typeof modelOf>>, k: number) {
  const count = Math.min(k, truth.length);
  expect(found.groups).to.have.length(count);
  expect(found.distances).to.deep.equal(found.distances.toSorted((a, b) => a - b));
  const rights = found.groups.map((own) =>
    truth.find(({ group }) => isDeepStrictEqual(group, own)),
  );
  expect(new Set(rights).size).to.equal(count);
  rights.forEach((right, i) => {
    expect(isClose(found.distances[i], right!.distance), `distance ${i}`).to.equal(true);
    expect(right!.ids).to.include(found.ids[i]);
  });
  const worst = truth[count - 1]?.distance;
  const hits = rights.filter(
    (right) => right!.distance <= worst || isClose(right!.distance, worst),
  );
  return count === 0 ? 1 : hits.length / count;
}

const inRuns = (runs: number[], first = 0) => ({
  runs,
  metadata: runs.map((_, i) => ({ doc: first + i, half: i % 2 })),
});

describe('searchGroups', () => {
  const kinds = [
    ...['flat', 'ivf', 'graph', 'kdforest'].map((type) => ({ type })),
    ...['cosine', 'ip'].flatMap((metric) =>
      ['float32', 'uint8', 'int8'].map((dtype) => ({ metric, dtype, type: 'ivf' })),
    ),
    ...['uint8', 'int8'].flatMap((dtype) => ['graph', 'ivf'].map((type) => ({ dtype, type }))),
    ...['float16', 'compact'].map((storage) => ({ storage, type: 'graph', metric: 'cosine' })),
  ];
  for (const options of kinds as any[]) {
    it(`agrees with brute force through writes, for ${Object.values(options)}`, async () => {
      const random = new Random(5);
      const make = clustered(21, options.dtype);
      using index = new VectorIndex({ dimensions: 21, ...options });
      const runs = [700, ...range(150).map(() => 1 + random.below(20))];
      await index.add(make(runs.reduce((a, b) => a + b)), undefined, inRuns(runs));
      // Groups that span segments, vectors in no group, removals, and moves between groups.
      const metadata = range(90).map((i) => (i % 9 ? { doc: 3 * random.below(70), half: 0 } : {}));
      await index.add(make(90), undefined, { metadata });
      await index.remove(range(200).map(() => random.below(2000)));
      await index.removeWhere({ doc: 6 });
      for (const doc of [4, 'new', 'new', undefined, 0, 9, 4]) {
        await index.setMetadata(800 + random.below(40), { doc, half: 1 });
      }
      const listed = range(300).map(() => random.below(2400));
      for (const [search, passes] of [
        [{}, undefined],
        [{ where: { half: 1 } }, (_: number, { half }: any) => half === 1],
        [{ filter: (id: number) => id % 3 > 0 }, (id: number) => id % 3 > 0],
        [{ filter: listed }, (id: number) => listed.includes(id)],
      ] as const) {
        const model = modelOf(index, passes);
        const recalls = [];
        for (const count of [1, 1, 2, 17, 35]) {
          const queries = make(count);
          const truth = model(queries);
          for (const k of [7, Infinity]) {
            const exact = await index.searchGroups(queries, k, { by, ...search, checks: Infinity });
            expect(score(exact, truth, k)).to.equal(1);
          }
          recalls.push(score(await index.searchGroups(queries, 10, { by, ...search }), truth, 10));
          const radius = (truth[3].distance + truth[4].distance) / 2;
          const near = await index.searchGroups(queries, 10, {
            by,
            ...search,
            radius,
            checks: 1e6,
          });
          expect(score(near, truth.slice(0, 4), 10)).to.equal(1);
        }
        expect(mean(recalls)).to.be.at.least(0.95);
      }
    });
  }

  it('is exact at every SIMD level, and for values of any size', async () => {
    const active = native().activeLevel();
    try {
      for (const level of native().supportedLevels()) {
        native().forceLevel(level);
        for (const [metric, scale, shift] of [
          ['l2', 1e-25, 0],
          ['l2', 1, 1e6],
          ['ip', 1e15, 0],
          ['cosine', 1, 300],
        ] as const) {
          const make = (count: number, seed: number) =>
            clustered(
              70,
              'float32',
              seed,
            )(count).map((row, i) =>
              row.map((value) => Math.fround((shift + value * scale) * (i === 40 ? 1e20 : 1))),
            );
          using index = new VectorIndex({ dimensions: 70, metric });
          await index.add(make(300, 1), undefined, inRuns(range(24, 1)));
          for (const count of [1, 3, 9, 41]) {
            const queries = make(count, 2);
            const found = await index.searchGroups(queries, 5, { by });
            const truth = modelOf(index)(queries);
            const ratios = found.distances.map((value, i) => value / truth[i].distance);
            for (const ratio of ratios) expect(ratio, level + metric).to.be.closeTo(1, 1e-6);
          }
        }
      }
    } finally {
      native().forceLevel(active);
    }
  });

  describe('among many documents', () => {
    const random = new Random(9);
    const words = clustered(16)(3000);
    const blurred = (word: number) =>
      words[word].map((value) => Math.fround(value + 0.1 * random.gaussian()));
    const texts = range(3000).map(() => range(20).map(() => random.below(words.length)));
    let index: VectorIndex;
    let model: ReturnType<typeof modelOf>;
    before(async () => {
      index = new VectorIndex({ dimensions: 16, type: 'ivf' });
      await index.add(texts.flat().map(blurred), undefined, inRuns(texts.map(() => 20)));
      model = modelOf(index);
    });
    after(() => index.dispose());

    it('meets the recall from the votes of neighbours', async () => {
      const recalls = [];
      let scanned = 0;
      for (const text of texts.slice(0, 20)) {
        const queries = text.slice(0, 4).map(blurred);
        const found = await index.searchGroups(queries, 5, { by, work: true });
        recalls.push(score(found, model(queries), 5));
        scanned += Number(found.work!.scans > 0);
      }
      expect(mean(recalls)).to.be.at.least(0.95);
      expect(20 - scanned, 'searches with no scan').to.be.at.least(5);
    });

    it('meets it too where the votes say little', async () => {
      const recalls = [];
      for (const seed of range(6, 2)) {
        const queries = clustered(16, 'float32', seed)(12);
        recalls.push(score(await index.searchGroups(queries, 10, { by }), model(queries), 10));
      }
      expect(mean(recalls)).to.be.at.least(0.95);
    });

    it('keeps next to nothing for the metadata of runs', async () => {
      using plain = new VectorIndex({ dimensions: 1, type: 'flat' });
      using grouped = new VectorIndex({ dimensions: 1, type: 'flat' });
      await plain.add(new Float32Array(100_000));
      await grouped.add(new Float32Array(100_000), undefined, inRuns(Array(500).fill(200)));
      expect(grouped.stats().bytes - plain.stats().bytes).to.be.within(1, 50_000);
    });
  });

  it('measures one query exactly, and counts the codes that it keeps', async () => {
    const draw = clustered(72);
    const [rows, queries] = [draw(4000), draw(30)];
    const metadata = rows.map((_, row) => ({ document: row >> 3 }));
    for (const storage of ['exact', 'compact'] as const) {
      using index = new VectorIndex({ dimensions: 72, type: 'graph', checks: 40, storage });
      await index.add(rows, undefined, { metadata });
      const before = index.stats().bytes;
      for (const query of [...queries, ...queries]) {
        const { groups, ids } = await index.searchGroups(query, 10, { by: 'document' });
        const nearestOf = (group: any) =>
          range(8, 8 * group).sort(
            (a, b) => distance('l2', query, index.get(a)!) - distance('l2', query, index.get(b)!),
          )[0];
        expect(ids).to.have.length(10).and.deep.equal(groups.map(nearestOf));
      }
      const bytesEach = (index.stats().bytes - before) / rows.length;
      expect(bytesEach > 30, `${bytesEach} bytes`).to.equal(storage === 'exact');
    }
  });

  it('finds k groups behind one that holds all the nearest vectors', async () => {
    using index = new VectorIndex({ dimensions: 8, type: 'graph' });
    const far = clustered(8, 'float32', 2)(12).map((row) => row.map((value) => value + 50));
    await index.add(
      [...clustered(8)(6000), ...far],
      undefined,
      inRuns([6000, ...Array(12).fill(1)]),
    );
    for (const count of [1, 3]) {
      const queries = clustered(8)(count);
      const found = await index.searchGroups(queries, 10, { by });
      expect(score(found, modelOf(index)(queries), 10)).to.equal(1);
    }
  });

  for (const [type, dtype] of [
    ['graph', 'float32'],
    ['graph', 'int8'],
    ['ivf', 'float32'],
  ] as const) {
    it(`passes the many near vectors of a few groups, in ${type} of ${dtype}`, async () => {
      const random = new Random(3);
      const around = (centre: number[], spread: number) =>
        centre.map((value) => Math.round(value + spread * random.gaussian()));
      const origin = Array(64).fill(0);
      const centres = range(400).map(() => [...around([0, 0, 0, 0], 14), ...origin.slice(4)]);
      const rows = centres.flatMap((centre) => range(60).map(() => around(centre, 2)));
      // Some vectors are in two groups, and the last group has no name.
      for (let row = 60; row < rows.length; row += 600) rows[row] = rows[row - 1];
      const { runs, metadata } = inRuns(centres.map(() => 60));
      using index = new VectorIndex({ dimensions: 64, type, dtype });
      await index.add(rows, undefined, { runs, metadata: [...metadata.slice(0, -1), {}] });
      const model = modelOf(index);
      // So small a graph would otherwise leave these queries to a scan.
      const effort = type === 'graph' && { checks: 3000, reach: 0.3 };
      const recalls = [];
      let [scans, reranked] = [0, 0];
      for (const centre of centres.slice(-30)) {
        const query = around(centre, 2);
        // A group's codes are made the second time.
        await index.searchGroups(query, 5, { by });
        const found = await index.searchGroups(query, 5, { by, work: true, ...effort });
        recalls.push(score(found, model([query]), 5));
        scans += found.work!.scans;
        reranked += found.work!.reranked;
      }
      expect(mean(recalls)).to.be.at.least(0.95);
      expect(scans).to.be.below(5);
      // Ranking the neighbours up to the fifth group would read more than a hundred.
      expect(reranked / 30).to.be.below(60);
    });
  }

  it('keeps the type of a value, and takes arrays and objects whole', async () => {
    const values = [1, '1', true, null, new Date(1), ['a', 1], [1, 'a'], { a: 1, b: 2 }, 0];
    using index = new VectorIndex<string>({ dimensions: 1 });
    const metadata = [...values, { b: 2, a: 1 }, -0].map((value) => ({ of: { doc: value } }));
    await index.add(
      range(11),
      range(11).map((i) => `v${i}`),
      { metadata },
    );
    expect(await index.searchGroups([0], 20, { by: 'of.doc', metadata: true })).to.deep.equal({
      groups: values,
      ids: range(9).map((i) => `v${i}`),
      distances: range(9).map((i) => i * i),
      metadata: metadata.slice(0, 9),
    });
  });

  it('sees a document replaced as one write, in a folder and after it is opened again', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'nbnn-groups-'));
    try {
      const index = await VectorIndex.open(folder, { dimensions: 1 });
      await index.add([0, 10, 4, 5], undefined, inRuns([2, 2]));
      const earlier = index.searchGroups([0, 10], 2, { by });
      void index.write({ removeWhere: { doc: 0 }, add: { vectors: [20, 30], ...inRuns([2]) } });
      const later = [index.searchGroups([0, 10], 2, { by }), index.searchGroups([0], 2, { by })];
      expect(await earlier).to.deep.equal({ groups: [0, 1], distances: [0, 41], ids: [0, 2] });
      const replaced = { groups: [1, 0], distances: [41, 500], ids: [2, 4] };
      expect(await later[0]).to.deep.equal(replaced);
      expect((await later[1]).distances).to.deep.equal([16, 400]);
      await index.close();
      await using reader = await VectorIndex.open(folder, { readOnly: true });
      expect(await reader.searchGroups([0, 10], 2, { by })).to.deep.equal(replaced);
    } finally {
      await rm(folder, { recursive: true });
    }
  });

  it('names what is wrong, and finds nothing where nothing matches', async () => {
    using index = new VectorIndex({ dimensions: 2 });
    const nothing = { groups: [], ids: [], distances: [] };
    const [one, two] = [range(2), range(4)];
    for (const queries of [one, two]) {
      expect(await index.searchGroups(queries, 3, { by })).to.deep.equal(nothing);
    }
    await index.add(range(4), undefined, { metadata: [{ doc: 1 }, { other: 1 }] });
    await refuses(() => index.searchGroups([], 3, { by }), 'INVALID_VECTOR', /no query vectors/);
    await refuses(() => index.searchGroups([[1]], 3, { by }), 'INVALID_VECTOR', /2 values/);
    await refuses(() => index.searchGroups([1, NaN], 3, { by }), 'INVALID_VECTOR', /NaN/);
    await refuses(() => index.searchGroups(one, 3, {} as any), 'INVALID_ARGUMENT', /for by/);
    await refuses(() => index.searchGroups(one, -1, { by }), 'INVALID_ARGUMENT', /for k/);
    await refuses(() => index.searchGroups(two, 1, { by, signal: AbortSignal.abort() }), 'ABORTED');
    for (const queries of [one, two]) {
      await refuses(
        () => index.searchGroups(queries, 3, { by: 'dco' }),
        'INVALID_ARGUMENT',
        /'dco'/,
      );
      expect(await index.searchGroups(queries, 0, { by })).to.deep.equal(nothing);
      expect(await index.searchGroups(queries, 3, { by, where: { other: 1 } })).to.deep.equal(
        nothing,
      );
    }
    await index.remove(0);
    await refuses(() => index.searchGroups(one, 3, { by }), 'INVALID_ARGUMENT', /No vector has/);
  });
});
