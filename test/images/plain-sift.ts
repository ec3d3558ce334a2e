import type { Pixels } from '../../lib/images/types';

export interface PlainDescriptor {
  frame: [number, number, number];
  contrast: number;
  unit: number[];
}

type Plane = (x: number, y: number) => number;

// Dense SIFT straight from its definition, in doubles and with the true arctangent.
export function plainSift(image: Pixels, step: number, bin: number, window = 2): PlainDescriptor[] {
  const { width, height, data } = image;
  const store = (value: Plane): Plane => {
    const values = Float64Array.from(data, (_, i) => value(i % width, Math.floor(i / width)));
    const clamp = (at: number, length: number) => Math.min(length - 1, Math.max(0, at));
    return (x, y) => values[clamp(y, height) * width + clamp(x, width)];
  };
  const filter = (plane: Plane, taps: number[]): Plane => {
    const radius = (taps.length - 1) / 2;
    const rows = store((x, y) => sum(taps.map((tap, d) => tap * plane(x + d - radius, y))));
    return store((x, y) => sum(taps.map((tap, d) => tap * rows(x, y + d - radius))));
  };

  const sigma = bin / 6;
  const bell = around(Math.ceil(3 * sigma)).map((d) => Math.exp(-0.5 * (d / sigma) ** 2));
  const grey = store((x, y) => data[y * width + x] / 255);
  const blurred = filter(
    grey,
    bell.map((tap) => tap / sum(bell)),
  );

  const orientationPlanes = range(8).map((t) => {
    const plane = store((x, y) => {
      const gx = (blurred(x + 1, y) - blurred(x - 1, y)) / (x === 0 || x === width - 1 ? 1 : 2);
      const gy = (blurred(x, y + 1) - blurred(x, y - 1)) / (y === 0 || y === height - 1 ? 1 : 2);
      const away = ((4 * Math.atan2(gy, gx)) / Math.PI - t + 16) % 8;
      return Math.hypot(gx, gy) * Math.max(0, 1 - Math.min(away, 8 - away));
    });
    return filter(
      plane,
      around(bin - 1).map((d) => 1 - Math.abs(d) / bin),
    );
  });
  const weights = range(4).map((i) => {
    const offsets = around(bin - 1).map((d) => (d - bin * (i - 1.5)) / (window * bin));
    return sum(offsets.map((z) => Math.exp(-0.5 * z * z))) / offsets.length;
  });

  const found: PlainDescriptor[] = [];
  for (let y = 0; y + 3 * bin < height; y += step) {
    for (let x = 0; x + 3 * bin < width; x += step) {
      const raw = range(128).map((n) => {
        const [j, i] = [n >> 5, (n >> 3) & 3];
        return weights[i] * weights[j] * orientationPlanes[n & 7](x + i * bin, y + j * bin);
      });
      found.push({
        frame: [x + 1.5 * bin, y + 1.5 * bin, bin],
        contrast: sum(raw) / (3 * bin + 1) ** 2,
        unit: toUnit(toUnit(raw).map((value) => Math.min(value, 0.2))),
      });
    }
  }
  return found;
}

export const range = (length: number) => Array.from({ length }, (_, i) => i);
export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const around = (radius: number) => range(2 * radius + 1).map((i) => i - radius);
const toUnit = (values: number[]) => {
  const length = Math.hypot(...values) + 1e-7;
  return values.map((value) => value / length);
};
