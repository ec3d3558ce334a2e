import type { Metadata, Sharp as Pipeline } from 'sharp';

import { expose, type Samples, windowOf } from './exposure';
import { checkPixelCount, IMAGE_LIMITS } from './limits';
import type { Pixels } from './types';

/** The array for each of libvips' sample types, and the value that is white by convention. */
const SAMPLE_TYPES = {
  uchar: [Uint8Array, 0xff],
  char: [Int8Array, 0x7f],
  ushort: [Uint16Array, 0xffff],
  short: [Int16Array, 0x7fff],
  uint: [Uint32Array, 0xffffffff],
  int: [Int32Array, 0x7fffffff],
  float: [Float32Array, 1],
} as const;

/** The spaces whose bands are grey, or red, green and blue, as they are stored. */
const PLAIN_SPACES = ['b-w', 'grey16', 'srgb', 'rgb', 'rgb16', 'scrgb', 'multiband'];

/** How many bands of a file hold its colours, by libvips' reading. */
export function colourBands({ space }: Metadata): number {
  if (space === 'cmyk') return 4;
  return ['b-w', 'grey16', 'multiband'].includes(space) ? 1 : 3;
}

/** Whether {@link unpackBands} reads a file's samples as they are stored. */
export function hasPlainBands({ space }: Metadata): boolean {
  return PLAIN_SPACES.includes(space);
}

/**
 * Unpacks what sharp would misread: signed, 32-bit and float samples, samples that use a small
 * part of their range, and bands that are neither colour nor alpha. Of three or more bands the
 * first three are taken for red, green and blue.
 */
export async function unpackBands(
  open: () => Pipeline,
  header: Metadata,
  hasAlpha: boolean,
): Promise<Pixels> {
  const { width, height } = header.autoOrient;
  checkPixelCount(width, height, IMAGE_LIMITS.unpackedPixels);
  if (!hasPlainBands(header)) {
    return { data: await open().removeAlpha().raw().toBuffer(), width, height, channels: 3 };
  }
  if (!(header.depth in SAMPLE_TYPES))
    throw new Error(`its samples are of the type ${header.depth}`);
  const depth = header.depth as keyof typeof SAMPLE_TYPES;
  const [Type, white] = SAMPLE_TYPES[depth];

  const { gain, offset } = await unsignedMapOf(open, header);
  const isMapped = gain !== 1 || offset !== 0;
  const inEachBand = (value: number): number[] => new Array<number>(header.channels).fill(value);

  const readBand = async (band: number): Promise<Samples> => {
    const source = isMapped ? open().linear(inEachBand(gain), inEachBand(offset)) : open();
    const bytes = await source
      .toColourspace(header.space)
      .extractChannel(band as 0 | 1 | 2 | 3)
      .raw({ depth: isMapped ? 'float' : depth })
      .toBuffer();
    const samples = new (isMapped ? Float32Array : Type)(
      bytes.buffer,
      bytes.byteOffset,
      width * height,
    );
    for (let i = 0; isMapped && i < samples.length; i++) samples[i] = (samples[i] - offset) / gain;
    return samples;
  };

  const count = hasAlpha ? colourBands(header) : header.channels >= 3 ? 3 : 1;
  const colours: Samples[] = [];
  for (let band = 0; band < count; band++) colours.push(await readBand(band));
  const channels = (hasAlpha ? count + 1 : count) as Pixels['channels'];
  const data = Buffer.alloc(width * height * channels);
  const window = windowOf(colours, white);
  colours.forEach((band, i) => expose(band, window, data.subarray(i), channels));
  if (hasAlpha) {
    const alpha = await readBand(count);
    expose(alpha, { black: 0, white: largest(alpha) }, data.subarray(count), channels);
  }
  return { data, width, height, channels };
}

/** sharp casts signed and half-float samples of 16 bits to unsigned ones. This linear map fits them in. */
async function unsignedMapOf(
  open: () => Pipeline,
  { space, depth }: Metadata,
): Promise<{ gain: number; offset: number }> {
  if (!space.endsWith('16') || depth === 'ushort') return { gain: 1, offset: 0 };
  if (depth === 'short') return { gain: 1, offset: 0x8000 };
  const { channels } = await open().stats();
  const low = Math.min(...channels.map(({ min }) => min));
  const gain = 0xffff / (Math.max(...channels.map(({ max }) => max)) - low || 1);
  return { gain, offset: -gain * low };
}

function largest(band: Samples): number {
  let most = 0;
  for (let i = 0; i < band.length; i++) if (band[i] > most) most = band[i];
  return most;
}
