import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { drawSample } from '../../lib/cli/sample';
import { type FileExample, loadImageFolder } from '../../lib/images';

/** Settings that make a model of the shapes in a moment. */
export const QUICK = {
  maxSize: 80,
  step: 6,
  binSizes: [4],
  position: 0.3,
  normalize: 'l2',
  k: 5,
} as const;

/** Call inside `describe`: draws six classes of shapes, with 4 training and 3 test images each. */
export function useShapes() {
  const shapes = { folder: '', train: [] as FileExample[], test: [] as FileExample[] };
  before(async () => {
    shapes.folder = mkdtempSync(join(tmpdir(), 'nbnn-shapes-'));
    await drawSample(shapes.folder, { train: 4, test: 3 });
    shapes.train = await loadImageFolder(join(shapes.folder, 'train'));
    shapes.test = await loadImageFolder(join(shapes.folder, 'test'));
  });
  after(() => shapes.folder && rmSync(shapes.folder, { recursive: true }));
  return shapes;
}
