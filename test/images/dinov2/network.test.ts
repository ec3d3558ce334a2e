import { writeFileSync } from 'node:fs';
import Module from 'node:module';
import { mock } from 'node:test';
import { expect } from 'chai';
import type { Pixels } from '../../../lib/images';
import { loadDinov2, openDinov2 } from '../../../lib/images/dinov2';
import { floatLinear } from '../../../lib/images/dinov2/layers';
import { NetworkPool } from '../../../lib/images/dinov2/pool';
import type { Tokens } from '../../../lib/images/dinov2/tokens';
import { plainDistance } from '../../../lib/bench/score';
import { refused } from '../../classify/helpers';
import { useFolder } from '../../search/support/process';

/** A disc on coloured stripes. */
function drawing(width: number, height: number): Pixels {
  const data = Uint8Array.from({ length: 3 * width * height }, (_, i) => {
    const [x, y, c] = [Math.floor(i / 3) % width, Math.floor(i / 3 / width), i % 3];
    return (x - 100) ** 2 + (y - 70) ** 2 < 2500 ? 230 - 90 * c : (x * (c + 1) + 2 * y) % 256;
  });
  return { data, width, height, channels: 3 };
}

// Every 64th value of four tokens of drawing(294, 168), from Dinov2Model of transformers 5.17.
const REFERENCE = {
  0: [1.5427, -1.1128, 0.591, -0.7556, -0.3672, 1.651],
  1: [1.9601, -1.1854, -0.5746, 0.108, 0.995, 3.5562],
  113: [1.6625, 0.6558, 0.1507, -2.513, 0.3487, 0.6691],
  252: [1.3897, -3.3286, -1.5338, -0.9057, 0.8327, 4.6388],
};

// These download the weights, so they run only beside the other tests on real data.
(process.env.NBNN_DATA ? describe : describe.skip)('DINOv2', () => {
  let exact: Tokens;
  before(async () => {
    exact = await (await openDinov2({}, floatLinear))(drawing(294, 168));
  });

  it('gives the tokens of the reference implementation in floats', () => {
    expect([exact.columns, exact.rows]).to.eql([21, 12]);
    const all = [...exact.whole, ...exact.patches];
    for (const [token, values] of Object.entries(REFERENCE)) {
      values.forEach((value, i) => expect(all[384 * +token + 64 * i]).to.be.closeTo(value, 1e-3));
    }
  });

  it('stays close to them in bytes, and gives the same in every process', async () => {
    const network = await loadDinov2();
    const [first, ...others] = await Promise.all([1, 2, 3].map(() => network(drawing(294, 168))));
    expect(plainDistance('cosine', first.whole, exact.whole)).to.be.within(1e-5, 0.02);
    expect(plainDistance('cosine', first.patches, exact.patches)).to.be.within(1e-5, 0.03);
    for (const other of others) expect(other.whole).to.eql(first.whole);
  });

  it('takes one pixel, and a thin strip', async () => {
    const network = await loadDinov2();
    expect(await network(drawing(1, 1))).to.include({ columns: 16, rows: 16 });
    expect(await network(drawing(1, 300))).to.include({ columns: 8, rows: 32 });
  });
});

describe('the processes of a network', () => {
  const path = useFolder();

  it('need a runtime, whose install command is named', async () => {
    const resolve = mock.method(Module as any, '_resolveFilename', () => expect.fail('not found'));
    const opening = openDinov2({}, floatLinear);
    resolve.mock.restore();
    await refused(opening, 'MISSING_DEPENDENCY', /npm install onnxruntime-node/);
  });

  it('report an error or a death, and are replaced', async () => {
    const runtime = `
      exports.Tensor = class { constructor(type, data, shape) { this.width = shape[2]; } };
      exports.InferenceSession = { create: () => ({ run({ pixels: { width } }) {
        if (width === 1) throw new Error('too narrow');
        if (width === 2) process.exit(7);
        return { tokens: { data: Float32Array.of(width) } };
      } }) };`;
    writeFileSync(path('runtime.js'), runtime);
    const pool = new NetworkPool(path('runtime.js'), new Uint8Array(1));
    await refused(pool.run(drawing(1, 1)), 'INTERNAL', /too narrow/);
    await refused(pool.run(drawing(2, 1)), 'INTERNAL', /ended with 7/);
    const outputs = await Promise.all([3, 4, 5].map((width) => pool.run(drawing(width, 1), 1)));
    expect(outputs.map(([width]) => width)).to.eql([3, 4, 5]);
  });
});
