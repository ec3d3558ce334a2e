import type { Votes } from '../classify/types';
import type { Pixels } from '../images/types';

/** From no support to the most: red, green, blue and opacity. */
const RAMP = [
  [20, 20, 70, 0.55],
  [110, 30, 110, 0.5],
  [225, 70, 50, 0.6],
  [255, 170, 20, 0.7],
  [255, 245, 130, 0.8],
];

/** The colours of {@link paintHeat}, as a CSS gradient. */
export const HEAT_GRADIENT = `linear-gradient(90deg,${RAMP.map((stop) => `rgb(${stop.slice(0, 3).join()})`).join()})`;

/** The mean vote around each pixel, under a Gaussian that is wide enough to close the grid's gaps. */
export function voteDensity(
  { positions, votes }: Votes,
  width: number,
  height: number,
): Float32Array {
  const spacing = Math.sqrt((width * height) / votes.length);
  const sigma = Math.max(Math.max(width, height) / 36, 0.6 * spacing);
  const radius = Math.ceil(2.5 * sigma);
  const kernel = Float32Array.from({ length: radius + 1 }, (_, d) =>
    Math.exp(-0.5 * (d / sigma) ** 2),
  );
  const totals = new Float32Array(width * height);
  const weights = new Float32Array(width * height);
  votes.forEach((vote, descriptor) => {
    const centreX = Math.floor(positions[2 * descriptor] * width);
    const centreY = Math.floor(positions[2 * descriptor + 1] * height);
    const [left, right] = [Math.max(0, centreX - radius), Math.min(width - 1, centreX + radius)];
    for (let y = Math.max(0, centreY - radius); y <= Math.min(height - 1, centreY + radius); y++) {
      for (let x = left; x <= right; x++) {
        const weight = kernel[Math.abs(x - centreX)] * kernel[Math.abs(y - centreY)];
        totals[y * width + x] += weight * Math.max(0, vote);
        weights[y * width + x] += weight;
      }
    }
  });
  // Where descriptors are few, as on a blank wall, a lone vote must not light up the whole area.
  const prior = 0.25 * largest(weights);
  return totals.map((total, at) => total && total / (weights[at] + prior));
}

/** The largest of values that are not negative. */
export function largest(values: Float32Array): number {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

/** Lays `heat` over an RGB picture, which turns grey. `peak` gets the hottest colour. */
export function paintHeat(picture: Pixels, heat: Float32Array, peak: number): Pixels {
  const data = new Uint8Array(picture.data.length);
  heat.forEach((value, pixel) => {
    const place = (value && value / peak) * (RAMP.length - 1);
    const stop = Math.min(Math.floor(place), RAMP.length - 2);
    const ramp = (channel: number): number =>
      RAMP[stop][channel] + (place - stop) * (RAMP[stop + 1][channel] - RAMP[stop][channel]);
    const grey = picture.data[3 * pixel + 1];
    for (let channel = 0; channel < 3; channel++) {
      data[3 * pixel + channel] = grey + ramp(3) * (ramp(channel) - grey);
    }
  });
  return { ...picture, data };
}
