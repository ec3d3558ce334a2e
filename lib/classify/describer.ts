import { invalid } from '../core/validate';
import { describe, type SiftSettings } from '../images/describe';
import { project, type ProjectedValues, type Projection } from '../images/project';
import type { Descriptors } from '../images/types';
import type { Cache } from './cache';
import { extractFeatures, type FeatureExtractor } from './features';
import type { Picture } from './picture';
import { rotate } from './rotate';
import { sum } from './statistics';

/** Dense SIFT, and what is added to it. */
export interface Description extends SiftSettings {
  /** Whether each SIFT descriptor is followed by its patch's colour. */
  colour?: boolean;
  /** How many evenly spaced turns of the picture are described, one after another. Default: 1. */
  rotations?: number;
}

type Values = Uint8Array | Int8Array | Float32Array;

/** The descriptors of several images as those of one. */
export function joinDescriptors<Kind extends Values>(
  parts: readonly Descriptors<Kind>[],
): Descriptors<Kind> {
  const { dimensions, descriptors: example } = parts[0];
  const count = sum(parts.map((part) => part.count));
  const descriptors = new (example.constructor as new (length: number) => Kind)(count * dimensions);
  const positions = new Float32Array(2 * count);
  let next = 0;
  for (const part of parts) {
    descriptors.set(part.descriptors, next * dimensions);
    positions.set(part.positions, 2 * next);
    next += part.count;
  }
  return { count, dimensions, descriptors, positions };
}

/** Where the descriptors of one call come from: the caller's features, or else dense SIFT. */
export class Describer {
  constructor(
    private readonly cache: Cache,
    readonly features: FeatureExtractor | undefined,
    /** The length of the features' descriptors, once any have been seen. */
    public featureDimensions: number | undefined,
  ) {}

  /**
   * The descriptors of a picture, which may be none. With the caller's features, only `sift.rotations`
   * applies. The result may be cached, so leave it unchanged.
   */
  describe(picture: Picture, sift: Description): Promise<Descriptors<Uint8Array | Float32Array>>;
  describe<Output extends Projection['output']>(
    picture: Picture,
    sift: Description,
    projection: Projection<Output>,
  ): Promise<Descriptors<ProjectedValues[Output]>>;
  async describe(
    picture: Picture,
    sift: Description,
    projection?: Projection,
  ): Promise<Descriptors<Values>> {
    const { rotations = 1 } = sift;
    const views: Descriptors<Values>[] = [];
    for (let view = 0; view < rotations; view++) {
      views.push(await this.#describeView(rotate(picture, view / rotations), sift, projection));
    }
    return rotations === 1 ? views[0] : joinDescriptors(views);
  }

  async #describeView(
    picture: Picture,
    sift: Description,
    projection?: Projection,
  ): Promise<Descriptors<Values>> {
    if (this.features) {
      const own = await this.extract(this.features, picture);
      return projection ? project(own, projection) : own;
    }
    const image = { ...picture.pixels, colours: sift.colour ? picture.colours : undefined };
    // Projecting as they are made is as quick as projecting stored descriptors.
    if (projection) return describe(image, sift, projection);
    const make = (): Promise<Descriptors> => describe(image, sift);
    return this.cache.get([picture.fingerprint, sift], make, 'sift');
  }

  /** The descriptors of the caller's features, which must keep their length. */
  async extract(features: FeatureExtractor, picture: Picture): Promise<Descriptors<Float32Array>> {
    const extract = (): Promise<Descriptors<Float32Array>> =>
      extractFeatures(features, picture.pixels);
    const found = await this.cache.get([picture.fingerprint], extract, 'features');
    this.featureDimensions ??= found.dimensions;
    if (found.dimensions !== this.featureDimensions) {
      throw invalid(
        `dimensions of the features "${features.name}"`,
        `${this.featureDimensions}, as before,`,
        found.dimensions,
        'FEATURES_MISMATCH',
      );
    }
    return found;
  }
}
