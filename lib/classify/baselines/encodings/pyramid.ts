// Level l of a spatial pyramid cuts the image into 2^l × 2^l cells. An encoding lists the levels
// from the coarsest, and the cells of a level row by row.

/** How many cells come before those of `level`. */
export function cellsBefore(level: number): number {
  return (4 ** level - 1) / 3;
}

/** How many cells a pyramid has with so many levels above the whole image. */
export function cellCount(levels: number): number {
  return cellsBefore(levels + 1);
}

/** The cell of each position, counted within `level`. */
export function cellsAt(level: number, positions: Float32Array): Uint32Array {
  const side = 2 ** level;
  const cells = new Uint32Array(positions.length / 2);
  for (let i = 0; i < cells.length; i++) {
    const column = Math.min(side - 1, Math.floor(positions[2 * i] * side));
    const row = Math.min(side - 1, Math.floor(positions[2 * i + 1] * side));
    cells[i] = row * side + column;
  }
  return cells;
}

/** A level's share of the kernel (Lazebnik, Schmid and Ponce): ¼, ¼ and ½ for two levels. */
export function levelWeight(level: number, levels: number): number {
  return 2 ** (Math.max(level, 1) - levels - 1);
}
