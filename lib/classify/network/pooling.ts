// What is kept of the network's tokens.
import { type Grid, TOKEN_DIMENSIONS, type Tokens } from '../../images/dinov2/tokens';
import type { Descriptors } from '../../images/types';
import { groupBy } from '../statistics';
import { joined, meanOf, plus, rowsOf, scaled, unit } from './vectors';

/** The length of an image's vector: its class token, then the mean of its patches. */
export const VECTOR_DIMENSIONS = 2 * TOKEN_DIMENSIONS;

/** More would help scenes, and hurt objects of which there is one image. */
const PATCH_WEIGHT = 0.3;
const REGIONS_ACROSS = 4;
const CONTEXT_WEIGHT = 2;

/** One unit vector for the whole image. */
export function imageVector({ whole, patches }: Tokens): Float32Array {
  const pooled = unit(meanOf(rowsOf(patches, TOKEN_DIMENSIONS)));
  return unit(joined(Float32Array, [unit(whole), scaled(pooled, PATCH_WEIGHT)]));
}

/** The direction of each patch, in signed bytes. */
export function patchCodes(tokens: Tokens): Int8Array {
  const codes = rowsOf(tokens.patches, TOKEN_DIMENSIONS).map((patch) => {
    const scale = 127 / patch.reduce((peak, value) => Math.max(peak, Math.abs(value)), 0);
    return patch.map((value) => Math.round(value * scale));
  });
  return joined(Int8Array, codes);
}

/** x and y of the centre of each cell of a grid, from 0 to 1. */
export function centresOf({ columns, rows }: Grid): Float32Array {
  return Float32Array.from({ length: 2 * columns * rows }, (_, i) => {
    const cell = i >> 1;
    return i % 2 ? (Math.floor(cell / columns) + 0.5) / rows : ((cell % columns) + 0.5) / columns;
  });
}

/** Local descriptors for the other methods: the patches of each region, mixed with the class token. */
export function regionDescriptors(tokens: Tokens): Descriptors<Float32Array> {
  const centres = centresOf(tokens);
  const part = (position: number): number => Math.floor(position * REGIONS_ACROSS);
  const patches = rowsOf(tokens.patches, TOKEN_DIMENSIONS);
  const regions = groupBy(
    patches.keys(),
    (i) => part(centres[2 * i]) + REGIONS_ACROSS * part(centres[2 * i + 1]),
  );
  const context = unit(tokens.whole);
  const descriptors = Array.from(regions.values(), (members) =>
    unit(plus(unit(meanOf(members.map((i) => patches[i]))), CONTEXT_WEIGHT, context)),
  );
  return {
    count: descriptors.length,
    descriptors: joined(Float32Array, descriptors),
    dimensions: TOKEN_DIMENSIONS,
    positions: centresOf({ columns: REGIONS_ACROSS, rows: REGIONS_ACROSS }),
  };
}
