import { join } from 'node:path';
import { expect } from 'chai';
import { train } from '../../lib/classify';
import { denseSift } from '../../lib/images';
import { decodeImage } from '../../lib/images/decode';
import type { ImageSource, Pixels } from '../../lib/images/types';
import { draw, waves } from './drawings';
import { encodeTiff } from './encoders';
import { encoder, expectFailure, meanDifference } from './helpers';

const [WIDTH, HEIGHT] = [64, 48];
const decoded = async (image: ImageSource, colour: 'grey' | 'rgb' = 'rgb') =>
  (await decodeImage(image, { colour, maxSize: 300 })).data;
const expectPicture = async (image: ImageSource, wanted: Pixels, tolerance = 0) => {
  const data = await decoded(image, wanted.channels === 1 ? 'grey' : 'rgb');
  expect(meanDifference(data, wanted.data)).to.be.at.most(tolerance);
};
// It runs from black to white, so that it looks the same whether it is stretched or not.
const fullRange = (channels: 1 | 3) => {
  const picture = waves(WIDTH, HEIGHT, channels);
  const data = picture.data.map((value) => Math.max(0, Math.min(255, 2 * value - 128)));
  return { ...picture, data };
};

describe('samples of any type and range', () => {
  const ranges = [
    [Uint16Array, 0, 65535],
    [Uint16Array, 0, 16383],
    [Uint16Array, 0, 4095],
    [Uint16Array, 0, 1023],
    [Uint16Array, 0, 255],
    [Uint16Array, 29000, 29510],
    [Int8Array, -128, 127],
    [Int16Array, -1024, 3071],
    [Int16Array, -900, -390],
    [Int16Array, 0, 32767],
    [Uint32Array, 0, 2 ** 32 - 1],
    [Uint32Array, 2 ** 31, 2 ** 31 + 255],
    [Int32Array, -70000, 70000],
    [Float32Array, 0, 1],
    [Float32Array, 0, 255],
    [Float32Array, -1e-6, 1e-6],
    [Float32Array, 270, 310],
  ] as const;
  for (const [Type, black, white] of ranges) {
    it(`reads ${Type.name} from ${black} to ${white}`, async () => {
      for (const picture of [fullRange(1), fullRange(3)]) {
        const samples = Array.from(picture.data, (x) => black + (x / 255) * (white - black));
        await expectPicture(encodeTiff(new Type(samples), WIDTH, HEIGHT), picture, 1);
      }
    });
  }

  it('names the cause where samples have 64 bits', () =>
    expectFailure(decoded(encodeTiff(new Float64Array(4), 2, 2)), 'UNREADABLE_IMAGE', '32 bits'));

  it('is not misled by a hot pixel or missing data', async () => {
    const picture = fullRange(1);
    const hot = Uint16Array.from(picture.data, (x, i) => (i === 99 ? 65535 : 4 * x));
    const holes = Float32Array.from(picture.data, (x) => (x === 0 ? NaN : 100 + x));
    const marked = Float32Array.from(picture.data, (x) => (x === 0 ? -3.4028e38 : 100 + x));
    for (const samples of [hot, holes, marked]) {
      await expectPicture(encodeTiff(samples, WIDTH, HEIGHT), picture, 2);
    }
  });

  it('reads 10 bits in a 16-bit PNG or PGM', async () => {
    const picture = fullRange(1);
    const samples = Uint16Array.from(picture.data, (x) => 4 * x);
    const png = encoder({ ...picture, data: samples as any }).toColourspace('grey16');
    await expectPicture(await png.png().toBuffer(), picture, 1);
    const header = Buffer.from(`P5 ${WIDTH} ${HEIGHT} 65535\n`);
    await expectPicture(Buffer.concat([header, Buffer.from(samples.buffer).swap16()]), picture, 1);
  });
});

describe('bands beyond the colours', () => {
  // Every further band is 0 on the left half, and full on the right.
  const withBands = (picture: Pixels, count: number) => {
    const bands = picture.channels + count;
    return Array.from({ length: WIDTH * HEIGHT * bands }, (_, i) => {
      const [pixel, band] = [Math.floor(i / bands), i % bands];
      if (band < picture.channels) return picture.data[pixel * picture.channels + band];
      return pixel % WIDTH < WIDTH / 2 ? 0 : 255;
    });
  };
  const cases = [
    [1, [0]],
    [1, [2]],
    [3, [0]],
    [3, [2]],
    [3, [2, 0]],
    [3, [0, 0, 0, 0, 0, 0, 0, 0, 0, 0]],
    [3, [2, 0, 0, 0, 0]],
  ] as const;
  for (const [channels, extra] of cases) {
    it(`takes only declared alpha for alpha: ${channels} + [${extra}]`, async () => {
      const picture = fullRange(channels);
      const isClear = (i: number) => extra[0] === 2 && Math.floor(i / channels) % WIDTH < WIDTH / 2;
      const wanted = { ...picture, data: picture.data.map((x, i) => (isClear(i) ? 255 : x)) };
      const values = withBands(picture, extra.length);
      for (const [samples, big] of [
        [Uint8Array.from(values), false],
        [Uint16Array.from(values, (x) => 16 * x), true],
        [Float32Array.from(values, (x) => x / 255), false],
      ] as const) {
        await expectPicture(encodeTiff(samples, WIDTH, HEIGHT, [...extra], { big }), wanted, 1);
      }
    });
  }

  it('shows three bands of data as colours', async () => {
    const picture = fullRange(3);
    const samples = Int16Array.from(picture.data, (x) => 10 * x - 500);
    await expectPicture(encodeTiff(samples, WIDTH, HEIGHT, [0, 0]), picture, 1);
  });
});

describe('faint pictures', () => {
  const isStripe = (x: number) => x % 16 < 8;

  it('draws every colour on a ground that it stands out from', async () => {
    for (const [ink, ground] of [
      [[255, 255, 255], 0],
      [[255, 250, 205], 0],
      [[0, 0, 0], 255],
      [[255, 0, 0], 255],
    ] as const) {
      const icon = draw(WIDTH, HEIGHT, 4, (x, _, c) => (c < 3 ? ink[c] : 255 * +isStripe(x)));
      const wanted = draw(WIDTH, HEIGHT, 3, (x, _, c) => (isStripe(x) ? ink[c] : ground));
      await expectPicture(await encoder(icon).png().toBuffer(), wanted);
      await expectPicture(await encoder(icon).toColourspace('rgb16').png().toBuffer(), wanted, 1);
    }
  });

  it('describes one grey level, colours of one luma, and a lone dot', async () => {
    for (const image of [
      draw(200, 200, 1, (x) => +isStripe(x)),
      draw(200, 200, 3, (x, _, c) => (isStripe(x) ? [200, 0, 0] : [0, 102, 0])[c]),
      draw(200, 200, 1, (x, y) => (x === 90 && y === 70 ? 254 : 255)),
      draw(1500, 1500, 1, (x, y) => (x === 900 && y < 700 ? 254 : 255)),
    ]) {
      expect((await denseSift(image)).count).to.be.above(0);
    }
  });

  it('keeps a threshold that is given', async () => {
    const faint = draw(200, 200, 1, (x) => +isStripe(x));
    expect((await denseSift(faint, { threshold: 2 / 255 })).count).to.equal(0);
  });

  for (const method of ['local-nbnn', 'fisher-svm', 'bow-knn', 'tiny-knn']) {
    it(`tells cloths of low contrast apart: ${method}`, async () => {
      const cloth = (label: string, phase: number) => ({
        label,
        image: draw(96, 96, 1, (x, y) => 128 + Math.sin((label === 'warp' ? x : y) / 3 + phase)),
      });
      const both = (phase: number) => [cloth('warp', phase), cloth('weft', phase)];
      const words = /fisher|bow/.test(method) ? { words: 8, maxSize: 96 } : {};
      using model = await train([0, 0.4, 0.8].flatMap(both), { method, ...words, threads: 1 });
      expect(model.skipped).to.eql([]);
      const found = await model.predict(both(0.2).map(({ image }) => image));
      expect(found.map(({ label }) => label)).to.eql(['warp', 'weft']);
    });
  }
});

// The files were written by Pillow and pillow-heif from these drawings.
describe('HEIC and AVIF', () => {
  it('converts Display P3, named by a profile or by its primaries', async () => {
    const wanted = draw(WIDTH, HEIGHT, 3, (x, _, c) => (x < 32 ? [200, 40, 40] : [40, 180, 60])[c]);
    for (const name of ['p3-icc.heic', 'p3-nclx.heic']) {
      await expectPicture(join(__dirname, name), wanted, 4);
    }
  });

  for (const name of ['primary-second.heic', 'animated.avif']) {
    it(`reads the main picture of ${name}`, () =>
      expectPicture(join(__dirname, name), waves(WIDTH, HEIGHT), 6));
  }
});
