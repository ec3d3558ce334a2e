import { TOKEN_DIMENSIONS } from '../../images/dinov2/tokens';
import { sum, unique } from '../statistics';
import type { StoredArray, StoredModel } from '../types';
import type { Sample } from './discriminant';
import { VECTOR_DIMENSIONS } from './pooling';
import { dot, joined, rowsOf } from './vectors';

/** What a model keeps of a training image. */
export interface LearnedImage extends Sample {
  /** Kept only if it was learned while the model had one class: they are 30 times the vector. */
  patches?: Int8Array;
}

/** The images as arrays for a model file, which has their classes already. */
export function packImages(images: readonly LearnedImage[]): Record<string, StoredArray> {
  const vectors = images.map(({ vector }) => vector);
  const patches = images.map((image) => image.patches ?? []);
  return {
    vectors: joined(Float32Array, vectors),
    patchCounts: Uint32Array.from(patches, ({ length }) => length / TOKEN_DIMENSIONS),
    patches: new Uint8Array(joined(Int8Array, patches).buffer),
  };
}

/** Reads and checks what `packImages` wrote. */
export function unpackImages(stored: StoredModel): LearnedImage[] {
  const classes = stored.imageClasses;
  if (!classes || unique(classes).length !== stored.classCount) {
    throw stored.damaged('a class has no images');
  }
  const values = stored.array('vectors', Float32Array, classes.length * VECTOR_DIMENSIONS);
  const counts = stored.array('patchCounts', Uint32Array, classes.length);
  const bytes = stored.array('patches', Uint8Array, sum(counts) * TOKEN_DIMENSIONS);
  let end = bytes.byteOffset;
  return rowsOf(values, VECTOR_DIMENSIONS).map((vector, image) => {
    if (Math.abs(dot(vector, vector) - 1) > 1e-3)
      throw stored.damaged('a vector is not of length 1');
    const length = counts[image] * TOKEN_DIMENSIONS;
    const patches = length > 0 ? new Int8Array(bytes.buffer, end, length) : undefined;
    end += length;
    return { vector, patches, classNumber: classes[image] };
  });
}
