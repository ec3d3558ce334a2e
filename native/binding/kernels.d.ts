export type Values = Float32Array | Uint8Array | Int8Array;

export interface KernelBinding {
  /** The instruction sets that this CPU can run, worst first. */
  supportedLevels(): string[];
  activeLevel(): string;
  forceLevel(name: string): void;
  squaredDistance(a: Values, b: Values): number;
  pairwiseDistances(a: Values, b: Values, dimensions: number): Float64Array;
}
