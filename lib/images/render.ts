import type { Metadata, ResizeOptions, Sharp as Pipeline } from 'sharp';

import { colourBands, hasPlainBands, unpackBands } from './bands';
import { declaresAlpha } from './decoders/tiff';
import { fillsRange } from './exposure';
import { checkPixelCount, IMAGE_LIMITS } from './limits';
import type { EncodedImage } from './open';
import { flatten } from './pixels';
import { loadSharp } from './sharp';
import { isRawImage, type Pixels } from './types';

/** Scales an opened image, and gives upright, opaque, 8-bit sRGB. */
export async function render(image: EncodedImage | Pixels, resize: ResizeOptions): Promise<Pixels> {
  const scaled = await (isRawImage(image) ? scaleRaw(image, resize) : scaleFile(image, resize));
  return scaled.channels === 4 ? flatten(scaled) : scaled;
}

async function scaleRaw(pixels: Pixels, resize: ResizeOptions): Promise<Pixels> {
  const sharp = await loadSharp();
  return scale(sharp(pixels.data, { raw: pixels, limitInputPixels: false }), resize);
}

async function scaleFile(file: EncodedImage, resize: ResizeOptions): Promise<Pixels> {
  const sharp = await loadSharp();
  const open = (limitInputPixels: number | false = IMAGE_LIMITS.pixels): Pipeline =>
    sharp(file.input, {
      // Cameras and editors write many files that decode well but raise a warning.
      failOn: 'error',
      autoOrient: true,
      limitInputPixels,
      limitInputChannels: IMAGE_LIMITS.bands,
    });
  const readHeader = async (): Promise<Metadata> => {
    const header = await open(false).metadata();
    checkPixelCount(header.width, header.height, IMAGE_LIMITS.pixels);
    return header;
  };

  // These hold bytes of colour and alpha and nothing else, so one opening is enough.
  if (['JPEG', 'WebP', 'GIF'].includes(file.format)) {
    return scale(open(), resize).catch(async (error: unknown) => {
      if (String(error).includes('pixel limit')) await readHeader();
      throw error;
    });
  }

  const header = await readHeader();
  const extraBands = header.channels - colourBands(header);
  const hasAlpha = extraBands > 0 && (file.format !== 'TIFF' || (await declaresAlpha(file.read)));
  if (extraBands <= Number(hasAlpha)) {
    if (header.depth === 'uchar' || !hasPlainBands(header)) return scale(open(), resize);
    if (header.depth === 'ushort') {
      const scaled = await scale(open(), resize);
      const colours = scaled.data.filter((_, i) => i % scaled.channels < 3);
      if (fillsRange([colours], 255)) return scaled;
    }
  }
  return scaleRaw(await unpackBands(open, header, hasAlpha), resize);
}

async function scale(source: Pipeline, resize: ResizeOptions): Promise<Pixels> {
  const { data, info } = await source.resize(resize).raw().toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height, channels: info.channels };
}
