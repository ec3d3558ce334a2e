import { NbnnError } from '../../core/errors';
import type { VectorIndex } from '../../search';
import type { Run } from '../run';
import type { NearImage, StoredModel } from '../types';
import type { NbnnSettings } from './defaults';
import type { Embedding, Points } from './embedding';
import { Owners, type Span } from './owners';
import {
  createIndex,
  loadIndex,
  nearestSpans,
  needsCompacting,
  readPoints,
  type RowFilter,
  rowsOutside,
  Staging,
} from './points-index';

const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** An index of points, and the images that they came from. */
export class PointStore {
  private constructor(
    readonly index: VectorIndex,
    readonly embedding: Embedding,
    public owners: Owners,
  ) {}

  static empty(embedding: Embedding, settings: NbnnSettings, run: Run): PointStore {
    return new PointStore(createIndex(embedding, settings, run), embedding, new Owners());
  }

  /** Without `owners`, all points count as one image's. */
  static load(
    stored: StoredModel,
    name: string,
    embedding: Embedding,
    owners?: Owners,
  ): PointStore {
    const index = loadIndex(stored, name, embedding);
    owners ??= new Owners([{ count: index.size, classNumber: 0 }]);
    if (owners.rowCount !== index.size)
      throw stored.damaged('its index and its images differ in size');
    return new PointStore(index, embedding, owners);
  }

  /** Gathers the points of images, for `record` to follow. */
  stage(capacity: number | undefined): Staging {
    return new Staging(this.index, this.owners.spans.length, capacity);
  }

  /** Notes the images whose points have just been added to the index. */
  record(spans: readonly Span[]): void {
    this.owners = new Owners([...this.owners.spans, ...spans]);
  }

  async remove(images: readonly number[]): Promise<void> {
    const rows = images.flatMap((image) => {
      const { first, count } = this.owners.rowsOf(image);
      return Array.from({ length: count }, (_, i) => first + i);
    });
    await this.index.remove(rows);
    this.owners = this.owners.without(images);
  }

  /**
   * An index scans new points exactly, and searches the others coarsely. New points would so be
   * found more often than they deserve, until all are built into one structure again.
   */
  get unsettled(): boolean {
    return needsCompacting(this.index);
  }

  async settle(run: Run): Promise<void> {
    await this.index.compact({ signal: run.signal });
  }

  /** A share of an image's own points, spread evenly, to stand in for it as a query. */
  sampleOf(image: number, share: number): Points {
    const { first, count } = this.owners.rowsOf(image);
    const rows: number[] = [];
    // A regular stride could fall in step with the grid.
    for (let i = 0; i < count; i++) if ((i * GOLDEN_RATIO) % 1 < share) rows.push(first + i);
    return readPoints(this.index, rows);
  }

  /** Hides images from a search. */
  hiding(images: readonly number[]): RowFilter {
    return rowsOutside(this.owners, images);
  }

  /** The images nearest to the points, by the mean distance from a point to the image's nearest. */
  async similar(points: Points, k: number, settings: NbnnSettings, run: Run): Promise<NearImage[]> {
    const found = await nearestSpans(this.index, points, k, settings, run);
    return found.map(({ span, distance }) => {
      const image = this.owners.images.indexOf(span);
      if (image < 0)
        throw new NbnnError('DAMAGED_FILE', 'The model is damaged: a descriptor has no image');
      return { image, distance: distance / points.count / this.embedding.unit };
    });
  }
}
