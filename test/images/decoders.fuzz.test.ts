import { expect } from 'chai';
import fc from 'fast-check';
import { NbnnError } from '../../lib/core/errors';
import { decodeImage } from '../../lib/images/decode';
import { decodeBmp } from '../../lib/images/decoders/bmp';
import { decodePnm } from '../../lib/images/decoders/pnm';
import type { Pixels } from '../../lib/images/types';
import { encodeBmp, encodePnm } from './encoders';
import { waves } from './drawings';

const RUNS = Number(process.env.NBNN_FUZZ_RUNS ?? 3000);

const [grey, rgb, rgba] = ([1, 3, 4] as const).map((channels) => waves(5, 3, channels));
const runLengthBmp = encodeBmp(grey);
runLengthBmp.writeUInt32LE(1, 30);

const SEEDS = {
  PNM: [
    ...[grey, rgb].flatMap((image) => [
      encodePnm(image),
      encodePnm(image, 999),
      encodePnm(image, 99, true),
    ]),
    Buffer.from('P1 3 2 101010'),
    Buffer.from('P4 9 2 abcd'),
  ],
  BMP: [
    encodeBmp(grey),
    encodeBmp(rgb),
    encodeBmp(rgba, { headerSize: 124, masks: true }),
    runLengthBmp,
  ],
};

// A valid file with a few bytes of its header overwritten or inserted, and perhaps cut short.
function damaged(seeds: Buffer[]): fc.Arbitrary<Buffer> {
  const byte = fc.oneof(
    fc.nat(255),
    fc.constantFrom(0, 1, 4, 8, 16, 127, 255, ...Buffer.from(' \r#019')),
  );
  const edits = fc.array(fc.tuple(fc.integer({ min: 2, max: 70 }), fc.nat(1), byte), {
    maxLength: 4,
  });
  const length = fc.option(fc.integer({ min: 2, max: 1200 }), { freq: 2 });
  return fc.tuple(fc.constantFrom(...seeds), edits, length).map(([seed, changes, cut]) => {
    const bytes = [...seed];
    for (const [at, removed, value] of changes) bytes.splice(at, removed, value);
    return Buffer.from(bytes.slice(0, cut ?? undefined));
  });
}

describe('damaged image files', function () {
  this.timeout(0);
  const decoders: Record<string, (file: Buffer) => Pixels | Promise<Pixels>> = {
    PNM: decodePnm,
    BMP: decodeBmp,
  };

  for (const [format, seeds] of Object.entries(SEEDS)) {
    it(`unpack to whole pixels, in proportion to the file, or not at all: ${format}`, async () => {
      let unpacked = 0;
      const property = fc.asyncProperty(damaged(seeds), async (file) => {
        const pixels = await (async () => decoders[format](file))().catch(() => undefined);
        if (!pixels) return true;
        unpacked++;
        const { data, width, height, channels } = pixels;
        // Two bytes of a run-length bitmap give at most 255 RGBA pixels.
        return (
          data.length > 0 &&
          data.length === width * height * channels &&
          data.length <= 510 * file.length
        );
      });
      await fc.assert(property, { seed: 3, numRuns: RUNS });
      expect(unpacked).to.be.within(RUNS / 20, RUNS - RUNS / 20);
    });

    it(`give pixels or an NbnnError: ${format}`, async () => {
      const property = fc.asyncProperty(damaged(seeds), (file) =>
        decodeImage(file, { colour: 'grey', maxSize: 8 }).then(
          ({ data, width, height }) => data.length === width * height,
          (error) => error instanceof NbnnError,
        ),
      );
      await fc.assert(property, { seed: 4, numRuns: Math.ceil(RUNS / 20) });
    });
  }
});
