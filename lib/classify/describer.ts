import { invalid } from '../core/validate';
import { describe, type SiftSettings } from '../images/describe';
import { project, type ProjectedValues, type Projection } from '../images/project';
import type { Descriptors } from '../images/types';
import type { Cache } from './cache';
import { extractFeatures, type FeatureExtractor } from './features';
import type { Picture } from './picture';

/** Where the descriptors of one call come from: the caller's features, or else dense SIFT. */
export class Describer {
  constructor(
    private readonly cache: Cache,
    readonly features: FeatureExtractor | undefined,
    /** The length of the features' descriptors, once any have been seen. */
    public featureDimensions: number | undefined,
  ) {}

  /** Features ignore `sift`. The count may be 0. The result may be shared, so leave it unchanged. */
  describe(picture: Picture, sift: SiftSettings): Promise<Descriptors<Uint8Array | Float32Array>>;
  describe<Output extends Projection['output']>(
    picture: Picture,
    sift: SiftSettings,
    projection: Projection<Output>,
  ): Promise<Descriptors<ProjectedValues[Output]>>;
  async describe(
    picture: Picture,
    sift: SiftSettings,
    projection?: Projection,
  ): Promise<Descriptors<ArrayBufferView>> {
    if (this.features) {
      const own = await this.extract(this.features, picture);
      return projection ? project(own, projection) : own;
    }
    // Projecting as they are made is as quick as projecting stored descriptors.
    if (projection) return describe(picture.pixels, sift, projection);
    const make = (): Promise<Descriptors> => describe(picture.pixels, sift);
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
