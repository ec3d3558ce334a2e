import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect } from 'chai';
import { denseSift } from '../../lib/images';
import { listImages } from '../../lib/images/folder';

const FORMATS = join(process.env.NBNN_DATA ?? '', 'formats');

// The mean cosine between the two images' descriptors, over the patches that both keep.
async function similarity(first: string, second: string): Promise<number> {
  const [a, b] = await Promise.all(
    [first, second].map((path) => denseSift(path, { step: 8, binSizes: [6] })),
  );
  expect([a.width, a.height], first).to.deep.equal([b.width, b.height]);
  const key = (frames: Float32Array, i: number) => `${frames[3 * i]} ${frames[3 * i + 1]}`;
  const rowsOfB = new Map(Array.from({ length: b.count }, (_, i) => [key(b.frames, i), i]));
  let [products, squaresOfA, squaresOfB] = [0, 0, 0];
  for (let i = 0; i < a.count; i++) {
    const j = rowsOfB.get(key(a.frames, i));
    for (let d = 0; j !== undefined && d < 128; d++) {
      const [x, y] = [a.descriptors[128 * i + d], b.descriptors[128 * j + d]];
      products += x * y;
      squaresOfA += x * x;
      squaresOfB += y * y;
    }
  }
  return products / Math.sqrt(squaresOfA * squaresOfB);
}

// The file that shows the same picture as `path`, if there is one.
function twinOf(path: string): string | undefined {
  const name = basename(path);
  const candidates = [
    name.replace(/\.\w+$/, '.png'),
    name.replace(/^(video-005\.gray|video-001|[^.]+)[.-].*/, '$1.png'),
    name.replace(/^Landscape_\d/, 'Landscape_1'),
    name.replace(/^fox\..*/, 'fox.jpg'),
    name.replace(/^kimono\..*/, 'kimono.avif'),
    name.replace(/^basi/, 'basn'),
    name.replace(/^bw-.*/, 'bw-gopher.png'),
  ];
  return candidates
    .map((other) => join(dirname(path), other))
    .find((twin) => twin !== path && existsSync(twin));
}

(process.env.NBNN_DATA ? describe : describe.skip)('real image formats', () => {
  it('reads every file, and describes twins alike', async () => {
    const images = await listImages([FORMATS]);
    expect(images.length).to.be.above(200);
    let twins = 0;
    for (const path of images) {
      const twin = twinOf(path);
      if (twin) {
        expect(await similarity(path, twin), path).to.be.above(0.97);
        twins++;
      } else {
        await denseSift(path, { step: 16 });
      }
    }
    expect(twins).to.be.above(70);
  });
});
