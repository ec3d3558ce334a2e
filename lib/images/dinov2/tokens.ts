/** The length of a token. */
export const TOKEN_DIMENSIONS = 384;

/** The side of a patch, in pixels. */
export const PATCH_SIDE = 14;

/** How many patches an image is cut into. */
export interface Grid {
  columns: number;
  rows: number;
}

/** What the network makes of one image. */
export interface Tokens extends Grid {
  /** The class token, which describes the whole image. */
  whole: Float32Array;
  /** A token for each patch, row by row. */
  patches: Float32Array;
}
