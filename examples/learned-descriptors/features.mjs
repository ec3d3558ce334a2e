// DINOv2's tokens as the `features` of nbnn.
import { DIMENSIONS, PATCHES } from './dinov2.mjs';

const PATCHES_ACROSS = Math.sqrt(PATCHES);

/** Neighbouring patches are much alike, so they are averaged into 4 × 4 regions. */
const REGIONS_ACROSS = 4;

/**
 * One descriptor for each region of an image: the direction of its patches, plus `context` times
 * that of the token for the whole image.
 */
export function dinov2Features(tokensOf, context) {
  return {
    name: `dinov2-small with context ${context}`,
    async extract(pixels) {
      const tokens = await tokensOf(pixels);
      const whole = unit(tokens.subarray(0, DIMENSIONS));
      const descriptors = new Float32Array(REGIONS_ACROSS ** 2 * DIMENSIONS);
      const positions = [];
      for (let region = 0; region < REGIONS_ACROSS ** 2; region++) {
        const [column, row] = [region % REGIONS_ACROSS, Math.floor(region / REGIONS_ACROSS)];
        const own = unit(sumOfPatches(tokens, column, row));
        descriptors.set(
          unit(own.map((value, d) => value + context * whole[d])),
          region * DIMENSIONS,
        );
        positions.push((column + 0.5) / REGIONS_ACROSS, (row + 0.5) / REGIONS_ACROSS);
      }
      return { descriptors, dimensions: DIMENSIONS, positions };
    },
  };
}

function sumOfPatches(tokens, column, row) {
  const side = PATCHES_ACROSS / REGIONS_ACROSS;
  const sum = new Float32Array(DIMENSIONS);
  for (let y = row * side; y < (row + 1) * side; y++) {
    for (let x = column * side; x < (column + 1) * side; x++) {
      const first = (1 + y * PATCHES_ACROSS + x) * DIMENSIONS;
      for (let d = 0; d < DIMENSIONS; d++) sum[d] += tokens[first + d];
    }
  }
  return sum;
}

function unit(vector) {
  const length = Math.hypot(...vector);
  return vector.map((value) => value / length);
}
