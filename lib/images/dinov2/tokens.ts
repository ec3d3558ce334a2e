/** The length of a token. */
export const TOKEN_DIMENSIONS = 384;

/** The side of a patch, in pixels. */
export const PATCH_SIDE = 14;

/** What the network makes of one image. */
export interface Tokens {
  /** The class token, which describes the whole image. */
  whole: Float32Array;
  /** A token for each patch, row by row. */
  patches: Float32Array;
  columns: number;
  rows: number;
}
