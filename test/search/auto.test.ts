import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { Random } from '../../lib/core/random';
import { VectorIndex } from '../../lib/search';
import { INDEX_TYPES } from '../../lib/search/internal';
import { eventually, refuses, Twin } from './support/model';
import { clustered, range } from './support/vectors';

describe('choosing settings', () => {
  const draw = clustered(34);
  const rows = draw(21_000);

  for (const [optimizeFor, type] of [
    ['latency', 'graph'],
    ['throughput', 'ivf'],
  ] as const) {
    it(`auto is exact while small, and then ${type} for ${optimizeFor}`, async () => {
      const twin = await Twin.of({ dimensions: 34, optimizeFor }, rows.slice(0, 19_990));
      expect(twin.index.stats()).to.include({ type: 'flat', checks: Infinity });
      for (const row of rows.slice(19_990)) twin.addSync([row]);
      await eventually(() => twin.index.stats().type === type);
      expect(await twin.recall(draw(50))).to.be.at.least(0.95);
    });
  }

  it('auto scans data that has no structure', async () => {
    const random = new Random(1);
    const noise = (count: number) =>
      Float32Array.from(range(1024 * count), () => random.gaussian());
    const index = new VectorIndex({ dimensions: 1024, optimizeFor: 'throughput' });
    await index.add(noise(2100));
    expect(index.stats().type).to.equal('flat');
  });

  it('works harder for a higher recall', async () => {
    const queries = draw(150);
    const reaches = [];
    for (const recall of [0.8, 0.99]) {
      const twin = await Twin.of({ dimensions: 34, type: 'kdforest', recall }, rows);
      expect(await twin.recall(queries)).to.be.at.least(recall);
      reaches.push(twin.index.stats().reach!);
    }
    expect(reaches[0]).to.be.below(reaches[1]);
  });

  it('tune sets a candidate that meets the recall, and keeps it through a file', async () => {
    const twin = await Twin.of({ dimensions: 34 }, rows.slice(0, 4000));
    await twin.remove([5, 6]);
    const tuned = await twin.index.tune({ recall: 0.98, queries: draw(300) });
    expect(new Set(tuned.candidates.map(({ type }) => type)).size).to.equal(4);
    expect(tuned.recall).to.be.at.least(0.98);
    twin.index = VectorIndex.fromBuffer(twin.index.toBuffer());
    expect(twin.index.stats()).to.include({ type: tuned.type, recall: 0.98, size: 3998 });
    expect(await twin.recall(draw(100))).to.be.at.least(0.98);
  });

  it('tune keeps a fixed type, and weighs memory', async () => {
    const index = new VectorIndex({ dimensions: 34, type: 'kdforest' });
    await refuses(() => index.tune(), 'INVALID_ARGUMENT', /holds vectors/);
    await index.add(rows.slice(0, 3000));
    expect(await index.tune({ memoryWeight: 1e6 })).to.include({ type: 'kdforest', trees: 2 });
  });

  const folder = join(process.env.NBNN_DATA ?? '', 'vectors');
  for (const [file, dimensions, dtype, metric] of [
    ['sift10k.bvecs', 128, 'uint8', 'l2'],
    ['bge1024.fvecs', 1024, 'float32', 'cosine'],
  ] as const) {
    it(`every type meets the default recall on ${file}`, async function () {
      if (!process.env.NBNN_DATA || !existsSync(folder)) this.skip();
      const bytes = new Uint8Array(readFileSync(join(folder, file)));
      const [values, skip] = dtype === 'uint8' ? [bytes, 4] : [new Float32Array(bytes.buffer), 1];
      const all = range(values.length / (dimensions + skip)).map((i) => [
        ...values.subarray(i * (dimensions + skip) + skip, (i + 1) * (dimensions + skip)),
      ]);
      for (const type of INDEX_TYPES) {
        const twin = await Twin.of({ dimensions, dtype, metric, type }, all.slice(0, -80));
        expect(await twin.recall(all.slice(-80)), type).to.be.at.least(0.95);
      }
    });
  }
});
