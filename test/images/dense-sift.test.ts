import { expect } from 'chai';
import fc from 'fast-check';
import { denseSift } from '../../lib/images';
import { describe as describeImage, type SiftDescriptors } from '../../lib/images/describe';
import { draw, waves } from './drawings';
import { atEachLevel, encoder, expectFailure, meanDifference } from './helpers';
import { type PlainDescriptor, plainSift, sum } from './plain-sift';

function expectAgreement(found: SiftDescriptors, wanted: PlainDescriptor[], tolerance: number) {
  expect(Array.from(found.frames)).to.deep.equal(wanted.flatMap(({ frame }) => frame));
  const bytes = wanted.flatMap(({ unit }) => unit.map((value) => Math.min(255, 512 * value)));
  const worst = bytes.reduce(
    (most, byte, i) => Math.max(most, Math.abs(byte - found.descriptors[i])),
    0,
  );
  expect(worst / 512).to.be.below(tolerance);
}

describe('dense SIFT', () => {
  atEachLevel(() => {
    it('follows the definition at any size, step and bin size', async () => {
      const side = fc.integer({ min: 1, max: 60 });
      const cases = fc.tuple(
        side,
        side,
        fc.integer({ min: 1, max: 22 }),
        fc.integer({ min: 1, max: 9 }),
      );
      await fc.assert(
        fc.asyncProperty(cases, async ([width, height, step, bin]) => {
          const image = waves(width, height, 1, step);
          const found = await describeImage(image, { step, binSizes: [bin], threshold: 0 });
          expectAgreement(found, plainSift(image, step, bin), 0.02);
        }),
        {
          seed: 1,
          numRuns: 40,
          examples: [
            [[150, 14, 1, 4]],
            [[13, 13, 3, 4]],
            [[80, 70, 6, 16]],
            [[60, 60, 22, 4]],
            [[60, 60, 14, 4]],
          ],
        },
      );
    });

    it('gives RootSIFT, under another window', async () => {
      const image = waves(70, 40, 1);
      const settings = { step: 3, binSizes: [6], normalize: 'root', windowSize: 1.5 } as const;
      const wanted = plainSift(image, 3, 6, 1.5).map(({ unit, ...rest }) => {
        const total = sum(unit);
        return { ...rest, unit: unit.map((value) => Math.sqrt(value / total)) };
      });
      expectAgreement(await describeImage(image, settings), wanted, 0.02);
    });

    it('drops the patches below the contrast threshold, and only those', async () => {
      const image = draw(90, 30, 1, (x, y) => (x < 45 ? 100 : 128 + 100 * Math.sin(x + y / 2)));
      const all = plainSift(image, 2, 4);
      const wanted = all.filter(({ contrast }) => contrast >= 2 / 255);
      expect(wanted.length).to.be.within(1, all.length - 1);
      expectAgreement(await describeImage(image, { step: 2, binSizes: [4] }), wanted, 0.02);
    });
  });

  it('gives each bin size its own step, in order', async () => {
    const image = waves(64, 48, 1);
    const found = await describeImage(image, { step: [4, 7], binSizes: [4, 9] });
    expectAgreement(found, [...plainSift(image, 4, 4), ...plainSift(image, 7, 9)], 0.02);
    expect(Array.from(found.positions.subarray(0, 2))).to.deep.equal([
      6.5 / 64,
      Math.fround(6.5 / 48),
    ]);
  });

  it('appends the mirror image', async () => {
    const image = waves(50, 40, 1);
    const flipped = draw(50, 40, 1, (x, y) => image.data[y * 50 + 49 - x]);
    const found = await describeImage(image, { step: 5, binSizes: [4], mirror: true });
    expectAgreement(found, [...plainSift(image, 5, 4), ...plainSift(flipped, 5, 4)], 0.02);
  });

  it('describes a file as it does its pixels', async () => {
    const image = waves(400, 200);
    const fromFile = await denseSift(await encoder(image).png().toBuffer());
    expect(fromFile).to.include({ width: 300, height: 150, dimensions: 128 });
    expect(fromFile.descriptors)
      .to.be.instanceOf(Uint8Array)
      .with.length(fromFile.count * 128);
    expect(meanDifference(fromFile.descriptors, (await denseSift(image)).descriptors)).to.equal(0);
  });

  it('finds nothing in a blank image, and something in a tiny one', async () => {
    expect((await denseSift(draw(80, 80, 1, () => 77))).count).to.equal(0);
    expect((await denseSift(draw(2, 2, 1, (x) => 255 * x))).count).to.be.above(0);
  });

  it('refuses wrong settings', async () => {
    const image = waves(40, 40);
    for (const [options, name] of [
      [{ step: 0 }, 'step'],
      [{ step: [1, 2] }, 'one for each'],
      [{ binSizes: [] }, 'binSizes'],
      [{ binSizes: [2.5] }, '2.5'],
      [{ maxSize: NaN }, 'maxSize'],
      [{ normalize: 'l1' }, 'l2, root'],
      [{ binSize: 4 }, 'binSizes'],
    ] as const) {
      await expectFailure(denseSift(image, options as any), 'INVALID_ARGUMENT', name);
    }
    const huge = {
      data: new Uint8Array(4096 ** 2),
      width: 4096,
      height: 4096,
      channels: 1,
    } as const;
    await expectFailure(describeImage(huge, { step: 1, binSizes: [4] }), 'LIMIT_EXCEEDED', 'step');
    await expectFailure(
      describeImage(image, { step: 4, binSizes: [4] }),
      'INVALID_ARGUMENT',
      'size',
    );
  });
});
