import type { Values } from './kernels';
import type { AsyncJob } from './support';

interface NativePixels {
  data: Uint8Array;
  width: number;
  height: number;
}

export interface NativeSiftSettings {
  binSizes: Uint32Array;
  /** One for each bin size. */
  steps: Uint32Array;
  threshold: number;
  windowSize: number;
  /** 0 is a sixth of the bin size. */
  blur: number;
  root: boolean;
  mirror: boolean;
}

export interface NativeProjection {
  mean: Float32Array;
  matrix: Float32Array;
  length?: number;
  unscaledRows?: number;
  position?: readonly [number, number];
  output: 'uint8' | 'int8' | 'float32';
}

/** lib/images/describe.ts and project.ts explain the settings. */
export interface FeaturesBinding {
  describeImage(
    grey: NativePixels & { colours?: NativePixels },
    settings: NativeSiftSettings,
    projection: NativeProjection | undefined,
    job: AsyncJob,
  ): Promise<{ descriptors: Values; frames: Float32Array; positions: Float32Array }>;

  projectDescriptors(
    descriptors: Uint8Array | Float32Array,
    positions: Float32Array,
    projection: NativeProjection,
    job: AsyncJob,
  ): Promise<Values>;
}
