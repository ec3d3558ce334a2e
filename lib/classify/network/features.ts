import { loadDinov2 } from '../../images/dinov2';
import type { FeatureExtractor } from '../features';
import { regionDescriptors } from './pooling';

/** What `features: 'dinov2'` stands for. Its name differs from any that a caller would choose. */
export const DINOV2: FeatureExtractor = {
  name: 'dinov2 (built in)',
  extract: async (pixels) => regionDescriptors(await (await loadDinov2())(pixels)),
};
