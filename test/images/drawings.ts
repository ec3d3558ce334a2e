import type { Pixels } from '../../lib/images/types';

export function draw(
  width: number,
  height: number,
  channels: Pixels['channels'],
  value: (x: number, y: number, channel: number) => number,
): Pixels {
  const data = Uint8Array.from({ length: width * height * channels }, (_, i) => {
    const pixel = Math.floor(i / channels);
    return value(pixel % width, Math.floor(pixel / width), i % channels);
  });
  return { data, width, height, channels };
}

// Smooth waves in every direction, with no symmetry.
export function waves(width: number, height: number, channels: Pixels['channels'] = 3, seed = 0) {
  return draw(width, height, channels, (x, y, channel) => {
    const first = Math.sin(x / 5 + (y * y) / 300 + channel / 2 + seed);
    return 128 + 60 * first + 50 * Math.cos((x * y) / 400 - y / 4 + 2 * seed);
  });
}
