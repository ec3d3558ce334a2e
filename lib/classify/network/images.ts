import { TOKEN_DIMENSIONS } from '../../images/dinov2/tokens';
import type { Picture } from '../picture';
import type { Run } from '../run';
import { sum, unique } from '../statistics';
import type { StoredArray, StoredModel } from '../types';
import { DEFECT_GRID, patchesOf, vectorOf } from './describe';
import type { Sample } from './discriminant';
import { VECTOR_DIMENSIONS } from './pooling';
import { dot, joined, rowsOf } from './vectors';

const PATCH_BYTES = DEFECT_GRID.columns * DEFECT_GRID.rows * TOKEN_DIMENSIONS;

/** What is kept of each turn of a training image, the upright one first. */
export interface Views {
  vectors: Float32Array[];
  /** None unless the model had one class when it learned the image: they are 60 times the vectors. */
  patches: Int8Array[];
}

/** A training image of a model. */
export interface LearnedImage extends Views {
  classNumber: number;
}

/** Describes each turn of a training image. */
export async function viewsOf(
  picture: Picture,
  rotations: number,
  withPatches: boolean,
  run: Run,
): Promise<Views> {
  const views: Views = { vectors: [], patches: [] };
  for (let view = 0; view < rotations; view++) {
    views.vectors.push(await vectorOf(picture, run, view / rotations));
    if (withPatches) views.patches.push(await patchesOf(picture, run, view / rotations));
  }
  return views;
}

/** Every vector of the images, with its class. */
export function samplesOf(images: readonly LearnedImage[]): Sample[] {
  return images.flatMap(({ vectors, classNumber }) =>
    vectors.map((vector) => ({ vector, classNumber })),
  );
}

/** A class that was left over from several has no patches, so it is judged by its vectors. */
export function isDefectCheck(images: readonly LearnedImage[]): boolean {
  return images.every(({ classNumber, patches }) => classNumber === 0 && patches.length > 0);
}

/** The images as arrays for a model file, which has their classes already. */
export function packImages(images: readonly LearnedImage[]): Record<string, StoredArray> {
  const vectors = images.flatMap((image) => image.vectors);
  const patches = images.flatMap((image) => image.patches);
  return {
    vectors: joined(Float32Array, vectors),
    patchViews: Uint8Array.from(images, (image) => image.patches.length),
    patches: new Uint8Array(joined(Int8Array, patches).buffer),
  };
}

/** Reads and checks what `packImages` wrote. */
export function unpackImages(stored: StoredModel): LearnedImage[] {
  const classes = stored.imageClasses;
  if (!classes || unique(classes).length !== stored.classCount) {
    throw stored.damaged('a class has no images');
  }
  const { rotations = 1 } = stored.settings;
  const length = classes.length * rotations * VECTOR_DIMENSIONS;
  const vectors = rowsOf(stored.array('vectors', Float32Array, length), VECTOR_DIMENSIONS);
  if (vectors.some((vector) => Math.abs(dot(vector, vector) - 1) > 1e-3)) {
    throw stored.damaged('a vector is not of length 1');
  }
  const counts = stored.array('patchViews', Uint8Array, classes.length);
  const { buffer, byteOffset } = stored.array('patches', Uint8Array, sum(counts) * PATCH_BYTES);
  let read = 0;
  const nextView = (): Int8Array =>
    new Int8Array(buffer, byteOffset + PATCH_BYTES * read++, PATCH_BYTES);
  return Array.from(classes, (classNumber, image) => ({
    classNumber,
    vectors: vectors.slice(image * rotations, (image + 1) * rotations),
    patches: Array.from({ length: counts[image] }, nextView),
  }));
}
