import { native, runJob } from '../native';
import type { Descriptors } from './types';

/** The array that each kind of output comes in. */
export interface ProjectedValues {
  uint8: Uint8Array;
  int8: Int8Array;
  float32: Float32Array;
}

/** A linear map of descriptors: `matrix · (descriptor − mean)`, and then the patch's position. */
export interface Projection<Output extends keyof ProjectedValues = keyof ProjectedValues> {
  /** In the descriptors' own units, which for SIFT are bytes. */
  mean: Float32Array;
  /**
   * One row, as long as `mean`, for each value that comes out. For byte descriptors, each row is
   * rounded to 8 bits of its largest value.
   */
  matrix: Float32Array;
  /** Rescales each result to this Euclidean length, before the position is appended. */
  length?: number;
  /** The last so many rows take no part in `length`. */
  unscaledRows?: number;
  /** Appends `position[0] × (x − 0.5)` and `position[1] × (y − 0.5)`. */
  position?: readonly [number, number];
  /** Bytes are rounded and clamped to −128..127, and `uint8` then adds 128. */
  output: Output;
}

/** How many values a projection gives for each descriptor. */
export function projectedDimensions({ mean, matrix, position }: Projection): number {
  return matrix.length / mean.length + (position ? 2 : 0);
}

/** Projects descriptors of any length, on one thread off the event loop. */
export async function project<Output extends keyof ProjectedValues>(
  { count, descriptors, positions }: Descriptors<Uint8Array | Float32Array>,
  projection: Projection<Output>,
): Promise<Descriptors<ProjectedValues[Output]>> {
  const projected = await runJob({ threads: 1 }, (job) =>
    native().projectDescriptors(descriptors, positions, projection, job),
  );
  const dimensions = projectedDimensions(projection);
  return { count, dimensions, descriptors: projected as ProjectedValues[Output], positions };
}
