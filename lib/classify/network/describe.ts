import { loadDinov2 } from '../../images/dinov2';
import type { Grid, Tokens } from '../../images/dinov2/tokens';
import type { Picture } from '../picture';
import { rotate } from '../rotate';
import type { Run } from '../run';
import { imageVector, patchCodes } from './pooling';

/** Defects are small, so their check has a finer grid. It is the same for every shape of image. */
export const DEFECT_GRID: Grid = { columns: 22, rows: 22 };

/** The network's output for a picture. */
export async function tokensOf(picture: Picture, run: Run, grid?: Grid): Promise<Tokens> {
  return (await loadDinov2(run))(picture.pixels, run.threads, grid);
}

/** The vector of a picture, after a share of a full turn. */
export function vectorOf(picture: Picture, run: Run, turn: number = 0): Promise<Float32Array> {
  const make = async (): Promise<Float32Array> =>
    imageVector(await tokensOf(rotate(picture, turn), run));
  return run.cache.get(['dinov2 vector', picture.fingerprint, turn], make, 'features');
}

/** Its patches on {@link DEFECT_GRID}. */
export function patchesOf(picture: Picture, run: Run, turn: number = 0): Promise<Int8Array> {
  const make = async (): Promise<Int8Array> =>
    patchCodes(await tokensOf(rotate(picture, turn), run, DEFECT_GRID));
  return run.cache.get(['dinov2 patches', picture.fingerprint, turn], make, 'features');
}
