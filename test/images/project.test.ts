import { expect } from 'chai';
import fc from 'fast-check';
import { describe as describeImage } from '../../lib/images/describe';
import { project, type Projection } from '../../lib/images/project';
import type { Descriptors } from '../../lib/images/types';
import { waves } from './drawings';
import { atEachLevel, expectFailure } from './helpers';
import { range, sum } from './plain-sift';

const noise = (length: number, seed: number) =>
  Float32Array.from({ length }, (_, i) => Math.abs(Math.sin(seed + i * 12.9898) * 43758.5) % 1);

function plainProject(input: Descriptors<ArrayLike<number>>, projection: Projection): number[] {
  const { mean, matrix, length, position, output } = projection;
  const depth = mean.length;
  const values = range(input.count).flatMap((i) => {
    const row = range(matrix.length / depth).map((j) =>
      sum(
        range(depth).map(
          (k) => matrix[j * depth + k] * (input.descriptors[i * depth + k] - mean[k]),
        ),
      ),
    );
    const factor = length ? length / Math.hypot(...row) : 1;
    const place = position?.map((weight, axis) => weight * (input.positions[2 * i + axis] - 0.5));
    return [...row.map((value) => value * factor), ...(place ?? [])];
  });
  if (output === 'float32') return values;
  return values.map(
    (value) => Math.max(-128, Math.min(127, value)) + (output === 'uint8' ? 128 : 0),
  );
}

describe('projection', () => {
  atEachLevel(() => {
    it('follows the plain formula for every shape and type', async () => {
      const cases = fc.record({
        count: fc.integer({ min: 0, max: 110 }),
        depth: fc.integer({ min: 1, max: 140 }),
        rows: fc.integer({ min: 1, max: 85 }),
        bytes: fc.boolean(),
        output: fc.constantFrom('uint8', 'int8', 'float32'),
        length: fc.constantFrom(undefined, 200),
        position: fc.constantFrom(undefined, [90, 300] as const),
      });
      await fc.assert(
        fc.asyncProperty(cases, async ({ count, depth, rows, bytes, ...rest }) => {
          const values = noise(count * depth, 1).map((value) => 256 * value);
          const descriptors = bytes ? Uint8Array.from(values) : values;
          const input = { count, dimensions: depth, descriptors, positions: noise(2 * count, 2) };
          // Weights that 8 bits hold exactly, so that the byte path has no rounding to allow for.
          const matrix = noise(rows * depth, 3).map(
            (value, i) => (i % depth === 0 ? 127 : Math.round(254 * value) - 127) / 512,
          );
          const projection = { mean: noise(depth, 4).map((value) => 255 * value), matrix, ...rest };
          const found = await project(input, projection);
          const wanted = plainProject(input, projection);
          expect(found.descriptors.constructor.name.toLowerCase()).to.equal(`${rest.output}array`);
          expect(found.descriptors)
            .to.have.length(count * found.dimensions)
            .and.length(wanted.length);
          const tolerance = rest.output === 'float32' ? 0.01 : 0.51;
          expect(wanted.filter((value, i) => !(Math.abs(value - found.descriptors[i]) < tolerance)))
            .to.be.empty;
        }),
        { seed: 2, numRuns: 40 },
      );
    });
  });

  const settings = { step: 2, binSizes: [4, 6], mirror: true };
  const projection: Projection = {
    mean: noise(128, 5).map((value) => 60 * value),
    matrix: noise(62 * 128, 6).map((value) => (value - 0.5) / 4),
    position: [100, 200],
    output: 'uint8',
  };

  it('gives the same bytes fused with SIFT as after it', async () => {
    const image = waves(130, 40, 1);
    const fused = await describeImage(image, settings, projection);
    const after = await project(await describeImage(image, settings), projection);
    expect(fused.dimensions).to.equal(64);
    expect(fused.descriptors).to.deep.equal(after.descriptors);
  });

  it('loses under 1% by rounding the matrix', async () => {
    const input = await describeImage(waves(40, 30, 1), settings);
    const floats = { ...projection, output: 'float32' } as const;
    const { descriptors } = await project(input, floats);
    const wanted = plainProject(input, floats);
    const error = sum(wanted.map((value, i) => (value - descriptors[i]) ** 2));
    expect(Math.sqrt(error / sum(wanted.map((value) => value ** 2)))).to.be.below(0.01);
  });

  it('refuses shapes that do not match', async () => {
    const input = await describeImage(waves(40, 30, 1), settings);
    for (const call of [
      () => project(input, { ...projection, matrix: new Float32Array(129) }),
      () => project(input, { ...projection, mean: new Float32Array(0) }),
      () => project({ ...input, positions: new Float32Array(2) }, projection),
      () => project({ ...input, descriptors: new Uint8Array(100) }, projection),
      () =>
        describeImage(waves(40, 30, 1), settings, { ...projection, mean: new Float32Array(64) }),
    ]) {
      await expectFailure(call(), 'INVALID_ARGUMENT');
    }
  });
});
