import { mean } from '../../statistics';
import type { Encoder, Encoding } from '../types';

const SIDE = 16;

const encoder: Encoder = {
  dimensions: SIDE * SIDE,
  async encode({ pixels }) {
    const brightness = mean(pixels.data);
    const centred = Float32Array.from(pixels.data, (value) => value - brightness);
    const length = Math.hypot(...centred);
    return length > 0 ? centred.map((value) => value / length) : undefined;
  },
  save: () => ({}),
  dispose() {},
};

/** Tiny images (Torralba, Fergus and Freeman): the central square at 16 × 16, normalised. */
export const tiny: Encoding = {
  name: 'tiny',
  description: 'images of 16x16 pixels',
  kernel: 'linear',
  defaults: {},
  takesFeatures: false,
  decoding: () => ({ colour: 'grey', maxSize: SIDE, square: true }),
  maxDimensions: () => encoder.dimensions,
  fit: async () => encoder,
  load: () => encoder,
};
