/** Samples of any type. */
export type Samples = ArrayLike<number>;

/** The range of sample values that becomes black to white. */
export interface Window {
  black: number;
  white: number;
}

/** The share of samples at each end that may be hot pixels or marks for missing data. */
const OUTLIERS = 0.002;
const MOST_SAMPLED = 1 << 16;

/** Whether samples use so much of 0 to `white` that it must be their true range. */
export function fillsRange(bands: readonly Samples[], white: number): boolean {
  return fills(usedRange(bands), white);
}

/** 0 to `nominalWhite` where the samples fill that range, and else the range that they use. */
export function windowOf(bands: readonly Samples[], nominalWhite: number): Window {
  const used = usedRange(bands);
  const isNominal = fills(used, nominalWhite) || !(used.white > used.black);
  return isNominal ? { black: 0, white: nominalWhite } : used;
}

/** Writes a band as bytes into every `stride`th place of `out`. NaN becomes black. */
export function expose(band: Samples, { black, white }: Window, out: Uint8Array, stride = 1): void {
  const gain = 255 / (white - black);
  const clamped = new Uint8ClampedArray(out.buffer, out.byteOffset, out.length);
  for (let i = 0; i < band.length; i++) clamped[i * stride] = (band[i] - black) * gain;
}

// 14 bits in 16 reach a quarter of the range, and so do not fill it.
function fills({ black, white }: Window, nominalWhite: number): boolean {
  const isInside = black >= 0 && white <= nominalWhite;
  return isInside && white >= nominalWhite / 3 && white - black >= nominalWhite / 8;
}

function usedRange(bands: readonly Samples[]): Window {
  const sample: number[] = [];
  for (const band of bands) {
    // Steps of the golden ratio fall in with no pattern of the picture.
    for (let i = 0; i < Math.min(band.length, MOST_SAMPLED); i++) {
      const value = band[Math.floor(((i * 0.6180339887498949) % 1) * band.length)];
      if (isData(value)) sample.push(value);
    }
  }
  const sorted = Float64Array.from(sample).sort();
  const cut = Math.floor(OUTLIERS * sorted.length);
  const [black, white] = [sorted[cut], sorted[sorted.length - 1 - cut]];
  return white > black ? { black, white } : extremes(bands);
}

function extremes(bands: readonly Samples[]): Window {
  let [black, white] = [Infinity, -Infinity];
  for (const band of bands) {
    for (let i = 0; i < band.length; i++) {
      if (!isData(band[i])) continue;
      black = Math.min(black, band[i]);
      white = Math.max(white, band[i]);
    }
  }
  return { black, white };
}

/** Maps mark missing data with NaN or with the largest float. */
function isData(value: number): boolean {
  return Math.abs(value) < 1e38;
}
