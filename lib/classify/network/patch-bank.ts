// The defect check of AnomalyDINO (Damm and others, 2025): each patch against the nearest good one.
import { TOKEN_DIMENSIONS } from '../../images/dinov2/tokens';
import { VectorIndex } from '../../search';
import type { Assessment } from '../calibration';
import { oddestOf } from '../nbnn/unusual';
import type { Run } from '../run';
import { joined } from './vectors';

/** The patches of good images. */
export class PatchBank {
  private constructor(private readonly index: VectorIndex<number>) {}

  static async of(images: readonly Int8Array[], run: Run): Promise<PatchBank> {
    // An image is judged by its worst patches, so one missed neighbour would pass for a defect.
    const index = new VectorIndex<number>({
      type: 'flat',
      dimensions: TOKEN_DIMENSIONS,
      dtype: 'int8',
      metric: 'cosine',
      threads: run.threads,
    });
    try {
      await index.add(joined(Int8Array, images), undefined, { signal: run.signal });
      return new PatchBank(index);
    } catch (error) {
      index.dispose();
      throw error;
    }
  }

  /** The cosine distance from each patch to the nearest in the bank. */
  async distances(patches: Int8Array, { signal }: Run): Promise<Float32Array> {
    return new Float32Array((await this.index.searchBatch(patches, 1, { signal })).distances);
  }

  async assess(patches: Int8Array, run: Run): Promise<Assessment> {
    const unusualness = oddestOf(await this.distances(patches, run));
    return { scores: Float64Array.of(-unusualness), unusualness };
  }

  dispose(): void {
    this.index.dispose();
  }
}
