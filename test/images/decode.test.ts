import { execFileSync } from 'node:child_process';
import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import Module from 'node:module';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { expect } from 'chai';
import sharp from 'sharp';
import { decodeImage } from '../../lib/images/decode';
import type { ImageSource, Pixels } from '../../lib/images/types';
import { encodeBmp, encodePnm } from './encoders';
import { draw, waves } from './drawings';
import { encoder, expectFailure, folderMaker, meanDifference } from './helpers';

const rgb = (image: ImageSource, options = {}) =>
  decodeImage(image, { colour: 'rgb', maxSize: 300, ...options });

// waves(64, 48), through `heif-enc --quality 80`.
const HEIC = join(__dirname, 'waves.heic');

describe('decodeImage', () => {
  const makeFolder = folderMaker();
  const picture = waves(61, 47);
  const grey = waves(61, 47, 1);

  const colourTwins: Record<string, [() => Buffer | Promise<Buffer>, number]> = {
    PNG: [() => encoder(picture).png().toBuffer(), 0],
    '16-bit PNG': [() => encoder(picture).toColourspace('rgb16').png().toBuffer(), 1],
    'palette PNG': [() => encoder(picture).png({ palette: true }).toBuffer(), 3],
    'progressive JPEG': [() => encoder(picture).jpeg({ progressive: true }).toBuffer(), 5],
    'CMYK JPEG': [() => encoder(picture).withIccProfile('cmyk').jpeg().toBuffer(), 15],
    WebP: [() => encoder(picture).webp({ lossless: true }).toBuffer(), 0],
    GIF: [() => encoder(picture).gif().toBuffer(), 3],
    TIFF: [() => encoder(picture).tiff({ compression: 'lzw' }).toBuffer(), 0],
    AVIF: [() => encoder(picture).avif({ effort: 0, quality: 80 }).toBuffer(), 3],
    BMP: [() => encodeBmp(picture), 0],
    'top-down BMP': [() => encodeBmp(picture, { topDown: true, headerSize: 108 }), 0],
    '32-bit BMP with no masks': [
      () =>
        encodeBmp(
          withAlpha(() => 0),
          { headerSize: 124 },
        ),
      0,
    ],
    PPM: [() => encodePnm(picture), 0],
    '16-bit PPM': [() => encodePnm(picture, 65535), 0],
    'text PPM': [() => encodePnm(picture, 1023, true), 0],
  };
  function withAlpha(alpha: (x: number) => number) {
    return draw(61, 47, 4, (x, y, c) => (c === 3 ? alpha(x) : picture.data[3 * (y * 61 + x) + c]));
  }

  for (const [format, [encode, tolerance]] of Object.entries(colourTwins)) {
    it(`reads ${format}`, async () => {
      expect(meanDifference((await rgb(await encode())).data, picture.data)).to.be.at.most(
        tolerance,
      );
    });
  }

  it('keeps the values of grey images, and gives Rec. 601 luma for colours', async () => {
    const png16 = await encoder(grey).toColourspace('grey16').png().toBuffer();
    for (const image of [grey, encodePnm(grey), encodeBmp(grey), png16]) {
      const { data } = await rgb(image, { colour: 'grey' });
      expect(meanDifference(data, grey.data)).to.be.at.most(image === png16 ? 1 : 0);
    }
    const primaries = draw(3, 1, 3, (x, _, channel) => (x === channel ? 255 : 0));
    expect([...(await rgb(primaries, { colour: 'grey' })).data]).to.deep.equal([77, 149, 29]);
  });

  it('reads bilevel Netpbm files, and a header with Windows line ends', async () => {
    for (const file of [
      'P1 3 2 101\n0 1 0',
      'P4 3 2\n\xa0\x40',
      'P5\r\n3 2\r\n255\r\n\0\xff\0\xff\0\xff',
    ]) {
      const { data } = await rgb(Buffer.from(file, 'latin1'), { colour: 'grey' });
      expect([...data]).to.deep.equal([0, 255, 0, 255, 0, 255]);
    }
  });

  it('reads HEIC', async () => {
    expect(meanDifference((await rgb(HEIC)).data, waves(64, 48).data)).to.be.below(5);
  });

  it('names the package to install where there is no HEIC decoder', async () => {
    const modules = Module as any;
    const resolve = modules._resolveFilename;
    modules._resolveFilename = (name: string, ...rest: unknown[]) =>
      resolve.call(Module, name === 'heic-decode' ? 'absent' : name, ...rest);
    try {
      await expectFailure(rgb(HEIC), 'MISSING_DEPENDENCY', HEIC, 'npm install heic-decode');
    } finally {
      modules._resolveFilename = resolve;
    }
  });

  it('turns photos upright', async () => {
    const onItsSide = await encoder(picture).rotate(-90).png().toBuffer();
    const file = await sharp(onItsSide).withMetadata({ orientation: 6 }).jpeg().toBuffer();
    expect(meanDifference((await rgb(file)).data, picture.data)).to.be.below(5);
  });

  it('flattens on white, whatever hides under the alpha', async () => {
    const half = withAlpha((x) => (x < 30 ? 0 : 255));
    const wanted = picture.data.map((value, i) => (Math.floor(i / 3) % 61 < 30 ? 255 : value));
    const deep = await encoder(half).toColourspace('rgb16').png().toBuffer();
    const bmp = encodeBmp(half, { headerSize: 124, masks: true });
    for (const image of [half, await encoder(half).png().toBuffer(), deep, bmp]) {
      expect(meanDifference((await rgb(image)).data, wanted)).to.be.below(1);
    }
    const clearGrey = draw(2, 1, 2, (x, _, channel) => (channel === 0 ? 9 : 255 * x));
    const deepGrey = await encoder(clearGrey).toColourspace('grey16').png().toBuffer();
    for (const image of [clearGrey, deepGrey]) {
      expect([...(await rgb(image, { colour: 'grey' })).data]).to.deep.equal([255, 9]);
    }
  });

  it("takes a canvas's image data, and a view of a larger buffer", async () => {
    const { data, width, height } = withAlpha(() => 255);
    const view = Uint8ClampedArray.from([1, 2, 3, ...data, 4]).subarray(3, -1);
    const decoded = await rgb({ data: view, width, height });
    expect(meanDifference(decoded.data, picture.data)).to.equal(0);
  });

  it('scales within its bounds', async () => {
    for (const [width, height, options, wanted] of [
      [900, 600, {}, [300, 200]],
      [90, 60, {}, [90, 60]],
      [90, 60, { enlarge: true }, [300, 200]],
      [90, 60, { square: true, maxSize: 16 }, [16, 16]],
      [8, 4, { minSize: 28 }, [56, 28]],
      [20000, 20, { minSize: 28 }, [300, 28]],
    ] as const) {
      const scaled = await rgb(waves(width, height, 1), options);
      expect([scaled.width, scaled.height]).to.deep.equal(wanted);
      expect(scaled.data).to.have.length(3 * wanted[0] * wanted[1]);
    }
  });

  it('reads the new content of a replaced file, small or streamed', async () => {
    const encoders = [
      (image: Pixels) => encoder(image).png({ progressive: true }).toBuffer(),
      (image: Pixels) => encoder(image).tiff({ tile: true, compression: 'lzw' }).toBuffer(),
      (image: Pixels) => encoder(image).jpeg({ progressive: true, quality: 95 }).toBuffer(),
      (image: Pixels) => encoder(image).webp({ lossless: true }).toBuffer(),
    ];
    expect(sharp.cache().items.max).to.be.above(0);
    for (const encode of encoders) {
      for (const padding of [0, 17 << 20]) {
        const path = join(makeFolder({}), 'é [写真].txt');
        for (const image of [picture, waves(61, 47, 3, 1)]) {
          const file = await encode(image);
          writeFileSync(path, file);
          truncateSync(path, file.length + padding);
          expect(meanDifference((await rgb(path)).data, image.data)).to.be.below(4);
        }
      }
    }
  });

  it("leaves the settings of the host's sharp as they are", () => {
    const host = `
      const { default: sharp } = await import('sharp');
      sharp.cache({ memory: 7, files: 8, items: 9 });
      sharp.concurrency(3);
      const { createRequire } = await import('node:module');
      const { decodeImage } = createRequire(process.cwd() + '/')('./lib/images/decode.ts');
      await decodeImage(Buffer.from('P1 2 1 10'), { colour: 'grey', maxSize: 8 });
      const { memory, files, items } = sharp.cache();
      console.log(memory.max, files.max, items.max, sharp.concurrency());`;
    const flags = ['--require', 'tsx/cjs', '--input-type', 'module', '--eval', host];
    const env = { ...process.env, FORCE_COLOR: '0' };
    expect(execFileSync(process.execPath, flags, { encoding: 'utf8', env })).to.equal('7 8 9 3\n');
  });

  it('names the file and the cause when it cannot be read', async () => {
    const jpeg = await encoder(waves(200, 200)).jpeg().toBuffer();
    const causes: Record<string, [string | Buffer, string]> = {
      'empty.jpg': ['', 'is empty'],
      'page.jpg': ['<html>Not found</html>', 'not a JPEG, PNG'],
      'drawing.svg': ['<svg xmlns="http://www.w3.org/2000/svg"/>', 'not a JPEG, PNG'],
      'half.jpg': [jpeg.subarray(0, jpeg.length / 2), 'premature end'],
      'half.ppm': [encodePnm(picture).subarray(0, 500), 'cut short'],
      'half.bmp': [encodeBmp(picture).subarray(0, 500), 'too short'],
      'half.heic': [readFileSync(HEIC).subarray(0, 100), 'HEI'],
    };
    for (const [name, [content, cause]] of Object.entries(causes)) {
      const path = join(makeFolder({ [name]: content }), name);
      await expectFailure(rgb(path), 'UNREADABLE_IMAGE', path, cause);
    }
    await expectFailure(rgb('absent.png'), 'FILE_NOT_FOUND', 'absent.png');
    await expectFailure(rgb(makeFolder({})), 'UNREADABLE_IMAGE', 'is a folder');
  });

  it('refuses what is not an image', async () => {
    for (const wrong of [
      null,
      7,
      {},
      { ...grey, width: 60 },
      { ...grey, data: [1] },
      { ...grey, height: -1 },
    ]) {
      await expectFailure(rgb(wrong as any), 'INVALID_ARGUMENT');
    }
  });

  it('refuses too many pixels from the header alone', async () => {
    const png = await encoder(picture).png().toBuffer();
    png.writeUInt32BE(50000, 16);
    png.writeUInt32BE(50000, 20);
    png.writeUInt32BE(crc32(png.subarray(12, 29)), 29);
    const bmp = encodeBmp(picture);
    bmp.writeUInt32LE(50000, 18);
    bmp.writeUInt32LE(50000, 22);
    for (const file of [png, bmp, Buffer.from('P5 50000 50000 255 ')]) {
      await expectFailure(rgb(file), 'LIMIT_EXCEEDED', '50000x50000', 'megapixels');
    }
  });
});
