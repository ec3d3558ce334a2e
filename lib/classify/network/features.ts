import { loadDinov2 } from '../../images/dinov2';
import type { Descriptors, Pixels } from '../../images/types';
import { regionDescriptors } from './pooling';

/** What `features: 'dinov2'` stands for. Its name differs from any that a caller would choose. */
export const DINOV2 = {
  name: 'dinov2 (built in)',
  extract: async (pixels: Pixels): Promise<Descriptors<Float32Array>> =>
    regionDescriptors(await (await loadDinov2())(pixels)),
};
