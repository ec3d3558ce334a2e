import { DEFAULT_MAX_SIZE } from '../picture';
import type { Method } from '../types';
import { NetworkClassifier } from './classifier';
import { isDefectCheck, unpackImages } from './images';
import { VECTOR_DIMENSIONS } from './pooling';
import { Triangle } from './triangle';

/** The default method under `features: 'dinov2'`, and for no other features. */
export const dinov2Lda: Method = {
  name: 'dinov2-lda',
  description: 'linear discriminant analysis on DINOv2; the default with --features dinov2',
  settings: ['rotations'],
  takesFeatures: true,
  features: 'dinov2',
  takesOneClass: true,
  decoding: () => ({ colour: 'rgb', maxSize: DEFAULT_MAX_SIZE }),

  async train(set, settings, run) {
    const classifier = new NetworkClassifier(settings);
    await classifier.add(set, run);
    await classifier.settle(run);
    return classifier;
  },

  load(stored) {
    const images = unpackImages(stored);
    if (isDefectCheck(images)) {
      return new NetworkClassifier(stored.settings, images);
    }
    const values = stored.array('factor', Float32Array, Triangle.lengthFor(VECTOR_DIMENSIONS));
    return new NetworkClassifier(stored.settings, images, new Triangle(VECTOR_DIMENSIONS, values));
  },
};
