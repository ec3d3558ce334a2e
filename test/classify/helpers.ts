import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import type { FeatureExtractor, TrainOptions } from '../../lib/classify';
import { NbnnError } from '../../lib/core/errors';
import { Random } from '../../lib/core/random';
import type { Pixels } from '../../lib/images';

export const SIDE = 48;

/** Settings under which every method trains on the textures in a moment. */
export const QUICK: TrainOptions = { maxSize: SIDE, step: 4, binSizes: [4], words: 12 };

const PATTERNS: Record<string, (x: number, y: number) => number> = {
  rows: (_, y) => Math.sin(y),
  columns: (x) => Math.sin(x),
  checks: (x, y) => Math.sin(x) * Math.sin(y),
  rings: (x, y) => Math.sin(Math.hypot(x - 10, y - 10)),
};

export const LABELS = ['rows', 'columns', 'checks'];

/** A noisy pattern, slightly shifted and scaled. */
export function texture(pattern: string, seed: number): Pixels {
  const random = new Random(seed, pattern.length);
  const [shift, scale] = [random.next(), 0.4 + 0.03 * random.next()];
  const data = Uint8Array.from({ length: SIDE * SIDE }, (_, i) => {
    const value = PATTERNS[pattern](
      (i % SIDE) * scale + shift,
      Math.floor(i / SIDE) * scale + shift,
    );
    return 128 + 80 * value + 40 * (random.next() - 0.5);
  });
  return { data, width: SIDE, height: SIDE, channels: 1 };
}

/** A grey pattern in shades of one colour. */
export function tinted({ data, ...size }: Pixels, tint: number[]): Pixels {
  const rgb = Uint8Array.from(
    { length: 3 * data.length },
    (_, i) => data[Math.floor(i / 3)] * tint[i % 3],
  );
  return { ...size, data: rgb, channels: 3 };
}

export function textures(perClass: number, firstSeed = 0, labels = LABELS) {
  return labels.flatMap((label) =>
    Array.from({ length: perClass }, (_, i) => ({ image: texture(label, firstSeed + i), label })),
  );
}

export const blank = (): Pixels => ({
  data: new Uint8Array(SIDE * SIDE).fill(90),
  width: SIDE,
  height: SIDE,
  channels: 1,
});

/** For each 12 × 12 tile, how much it changes along x, y and the diagonal. */
export const changes: FeatureExtractor = {
  name: 'changes',
  async extract({ data, width, height, channels }) {
    const descriptors: number[] = [];
    const positions: number[] = [];
    for (let top = 0; top + 15 < height; top += 8) {
      for (let left = 0; left + 15 < width; left += 8) {
        for (const offset of [3, 3 * width, 3 * width + 3]) {
          let total = 0;
          for (let i = 0; i < 144; i++) {
            const at = (top + Math.floor(i / 12)) * width + left + (i % 12);
            total += Math.abs(data[at * channels] - data[(at + offset) * channels]);
          }
          descriptors.push(total / 144);
        }
        positions.push((left + 6) / width, (top + 6) / height);
      }
    }
    return { descriptors, dimensions: 3, positions };
  },
};

/** Gives a function that makes paths in a folder which lives as long as the suite. */
export function scratchFolder(): (...names: string[]) => string {
  let folder: string;
  before(async () => {
    folder = await mkdtemp(join(tmpdir(), 'nbnn-test-'));
  });
  after(() => rm(folder, { recursive: true, force: true }));
  return (...names) => join(folder, ...names);
}

export async function refused(call: Promise<unknown>, code: string, message: RegExp = /./) {
  const error = await call.then(
    () => expect.fail('it was accepted'),
    (error) => error,
  );
  expect(error, error.stack).to.be.instanceOf(NbnnError);
  expect(error.code, error.message).to.equal(code);
  expect(error.message).to.match(message);
}
