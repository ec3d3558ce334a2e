import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Random } from '../core/random';
import { loadSharp } from '../images/sharp';

const SIDE = 240;

/** SVG outlines, in a box from −50 to 50. */
const SHAPES = {
  arrow: 'M-45-12H10V-34L48 0 10 34V12H-45Z',
  fish: 'M-48 0Q-15-42 25-8L46-26V26L25 8Q-15 42-48 0ZM-32-4a4 4 0 1 0 0-.1Z',
  heart: 'M0 42C-75-10-30-62 0-20 30-62 75-10 0 42Z',
  house: 'M0-46 46-4H34V42H-34V-4H-46ZM-9 42V12H9V42Z',
  star: 'M0-48 12-16 46-15 19 6 28 39 0 20-28 39-19 6-46-15-12-16Z',
  tree: 'M0-48 22-18H11L32 8H18L42 32H7V48H-7V32H-42L-18 8H-32L-11-18H-22Z',
};

/** How many images of each class {@link drawSample} makes. */
export interface SampleCounts {
  train: number;
  test: number;
}

/** One shape among clutter, with its own place, size, tilt and colours. */
function drawing(outline: string, random: Random): string {
  const between = (low: number, high: number): number =>
    Math.round(low + (high - low) * random.next());
  const colour = (low: number, high: number): string =>
    `hsl(${between(0, 360)},50%,${between(low, high)}%)`;
  const point = (): string => `${between(0, SIDE)} ${between(0, SIDE)}`;
  const clutter = Array.from(
    { length: 14 },
    () =>
      `<path d="M${point()}Q${point()} ${point()}" fill="none" stroke="${colour(35, 85)}" stroke-width="${between(1, 5)}"/>`,
  );
  const place = `translate(${between(85, 155)} ${between(85, 155)}) rotate(${between(-30, 30)})`;
  const size = `scale(${between(100, 190) / 100} ${between(100, 190) / 100})`;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${SIDE}" height="${SIDE}">
    <rect width="100%" height="100%" fill="${colour(75, 95)}"/>
    ${clutter.slice(4).join('')}
    <path d="${outline}" transform="${place} ${size}" fill="${colour(20, 50)}" fill-rule="evenodd"/>
    ${clutter.slice(0, 4).join('')}
  </svg>`;
}

/** Draws a small data set, the same every time, as `<folder>/{train,test}/<class>/<n>.jpg`. */
export async function drawSample(
  folder: string,
  counts: SampleCounts = { train: 12, test: 8 },
): Promise<void> {
  const sharp = await loadSharp();
  const random = new Random(0);
  for (const part of ['train', 'test'] as const) {
    for (const [label, outline] of Object.entries(SHAPES)) {
      await mkdir(join(folder, part, label), { recursive: true });
      const files = Array.from({ length: counts[part] }, (_, i) =>
        sharp(Buffer.from(drawing(outline, random))).toFile(
          join(folder, part, label, `${i + 1}.jpg`),
        ),
      );
      await Promise.all(files);
    }
  }
}
