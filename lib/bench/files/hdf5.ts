import { open } from 'node:fs/promises';
import { resolve } from 'node:path';
import { NbnnError } from '../../core/errors';
import { show } from '../../core/validate';
import type { Metric } from '../contender';
import { ARRAY_OF, dtypeOf, type Rows } from '../rows';
import { damaged } from './damaged';
import { rowsOfMatrix } from './matrix';

/** What a file holds. Only HDF5 brings its own queries and metric. */
export interface VectorFile {
  base: Rows;
  queries?: Rows;
  metric?: Metric;
}

const METRICS = new Map<unknown, Metric | undefined>([
  ['euclidean', 'l2'],
  ['angular', 'cosine'],
  ['cosine', 'cosine'],
  ['dot', 'ip'],
  [undefined, undefined],
]);
// HDF5 runs in WebAssembly, whose memory is too small for a large set in one piece.
const VALUES_PER_READ = 1 << 24;
const MAX_VALUES = 2 ** 31;

/** Reads the layout of ann-benchmarks: `train` (or `field`), `test` and the attribute `distance`. */
export async function readHdf5(path: string, field: string = 'train'): Promise<VectorFile> {
  // HDF5 has one message for every failure to open, so the file system is asked first.
  await (await open(path)).close();
  const h5 = await import('h5wasm/node');
  (await h5.ready).activate_throwing_error_handler();
  let file: InstanceType<typeof h5.File>;
  try {
    file = new h5.File(resolve(path), 'r');
  } catch {
    throw damaged('it is not an HDF5 file, or is cut short');
  }

  function readDataset(name: string): Rows | undefined {
    const dataset = file.keys().includes(name) ? file.get(name) : undefined;
    if (!(dataset instanceof h5.Dataset)) return undefined;
    const shape = dataset.shape ?? [];
    const [count, dimensions] = shape;
    if (!(count * dimensions > 0) || shape.length > 2) return rowsOfMatrix(show(name), [], shape);
    if (count * dimensions > MAX_VALUES) {
      throw new NbnnError('LIMIT_EXCEEDED', `${show(name)} has more than ${MAX_VALUES} values`);
    }
    const step = Math.ceil(VALUES_PER_READ / dimensions);
    let values: Rows['values'] | undefined;
    for (let first = 0; first < count; first += step) {
      const end = Math.min(first + step, count);
      const part = rowsOfMatrix(show(name), dataset.slice([[first, end]]), [
        end - first,
        dimensions,
      ]);
      values ??= new ARRAY_OF[dtypeOf(part)](count * dimensions);
      values.set(part.values, first * dimensions);
    }
    return values && { values, dimensions };
  }

  try {
    const base = readDataset(field);
    if (!base) {
      throw damaged(
        `it has no data set ${show(field)}: name one of ${show(file.keys())} with --field`,
      );
    }
    const distance = 'distance' in file.attrs ? file.attrs.distance.value : undefined;
    if (!METRICS.has(distance)) {
      throw new NbnnError('UNSUPPORTED', `its distance is ${show(distance)}, which no index has`);
    }
    return { base, queries: readDataset('test'), metric: METRICS.get(distance) };
  } finally {
    file.close();
  }
}
