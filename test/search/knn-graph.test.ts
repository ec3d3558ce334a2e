import { expect } from 'chai';
import { VectorIndex } from '../../lib/search';
import { mean, refuses, rowOf, Twin } from './support/model';
import { clustered, range } from './support/vectors';

describe('knnGraph', () => {
  for (const options of [
    { type: 'graph' },
    { type: 'ivf', dtype: 'uint8' },
    { type: 'kdforest', metric: 'cosine' },
    { type: 'auto', metric: 'ip' },
  ] as any[]) {
    it(`meets the recall with less work than a batch, for ${Object.values(options)}`, async () => {
      const make = clustered(20, options.dtype);
      const twin = await Twin.of({ dimensions: 20, ...options }, make(12_000));
      using index = twin.index;
      await twin.add(make(50), range(50, 100));
      await twin.remove(range(300, 1000));
      const [ids, graph] = [index.ids(), await index.knnGraph(5, { work: true })];
      expect(graph.offsets).to.have.length(ids.length + 1);
      const recalls = range(200).map((i) => {
        const row = ids.length - 1 - 53 * i;
        const own = ids[row];
        return twin.score(twin.rows.get(own)!, 5, rowOf(graph, row), (id) => id !== own);
      });
      expect(mean(recalls)).to.be.at.least(0.95);
      const batch = await index.searchBatch([...twin.rows.values()], 6, { work: true });
      expect(graph.work!.examined).to.be.at.most(batch.work!.examined);
    });
  }

  it('links copies to each other and never to themselves, within a radius', async () => {
    using index = new VectorIndex<string>({ dimensions: 1 });
    await index.add([5, 5, 5, 6, 50], ['a', 'b', 'c', 'd', 'e']);
    const linksOf = async (k: number, radius?: number) => {
      const graph = await index.knnGraph(k, { radius });
      return range(5).map((row) => rowOf(graph, row).ids.join(''));
    };
    expect(await linksOf(1)).to.deep.equal(['b', 'a', 'a', 'a', 'd']);
    expect(await linksOf(Infinity, 1)).to.deep.equal(['bcd', 'acd', 'abd', 'abc', '']);
    expect(await linksOf(99)).to.deep.equal(['bcde', 'acde', 'abde', 'abce', 'dabc']);
    expect(await linksOf(0)).to.deep.equal(['', '', '', '', '']);
  });

  it('is empty for an empty index, and refuses what it cannot do', async () => {
    using index = new VectorIndex({ dimensions: 1, type: 'flat' });
    expect([...(await index.knnGraph(3)).offsets]).to.deep.equal([0]);
    await index.add(new Float32Array(20_000));
    await refuses(() => index.knnGraph(Infinity), 'LIMIT_EXCEEDED', /lower k/);
    await refuses(() => index.knnGraph(1.5), 'INVALID_ARGUMENT', /for k/);
    await refuses(() => index.knnGraph(1, { where: {} } as any), 'INVALID_ARGUMENT', /where/);
    const controller = new AbortController();
    const running = index.knnGraph(5, { signal: controller.signal });
    controller.abort();
    await refuses(() => running, 'ABORTED');
  });
});
