import { open } from 'node:fs/promises';
import { resolve } from 'node:path';
import { runInNewContext } from 'node:vm';
import type * as H5 from 'h5wasm/node' with { 'resolution-mode': 'import' };
import { messageOf, missingPackage, NbnnError } from '../../core/errors';
import { show } from '../../core/validate';
import type { Metric } from '../../search';
import { ARRAY_TYPES } from '../../search/internal';
import { dtypeOf, type Rows } from '../rows';
import { damaged } from './damaged';
import { rowsOfMatrix } from './matrix';
import { float16ToFloat32 } from './npy-library';

/** What a file holds. Only HDF5 brings its own queries and metric. */
export interface VectorFile {
  base: Rows;
  queries?: Rows;
  metric?: Metric;
}

const METRICS = new Map<unknown, Metric | undefined>([
  ['euclidean', 'l2'],
  ['l2', 'l2'],
  ['angular', 'cosine'],
  ['cosine', 'cosine'],
  ['dot', 'ip'],
  ['ip', 'ip'],
  ['innerproduct', 'ip'],
  ['dotproduct', 'ip'],
  [undefined, undefined],
]);
// HDF5 runs in WebAssembly, whose memory is too small for a large set in one piece.
const VALUES_PER_READ = 1 << 24;
const MAX_VALUES = 2 ** 31;
/** No compression that HDF5 has packs more values than this into a byte. */
const MOST_VALUES_PER_BYTE = 1100;
const LEAST_SECONDS = 5;
const SLOWEST_VALUES_PER_SECOND = 1e5;
/** The filters from this number on are plug-ins, such as LZF, which h5wasm is built without. */
const FIRST_PLUG_IN = 256;
const FLOAT_CLASS = 1;

/** On some damaged files HDF5 never returns, and on others it reports its whole call stack. */
function callHdf5<T>(call: () => T, values: number = 0): T {
  const seconds = LEAST_SECONDS + Math.floor(values / SLOWEST_VALUES_PER_SECOND);
  try {
    return runInNewContext('call()', { call }, { timeout: 1000 * seconds }) as T;
  } catch (error) {
    if ((error as NodeJS.ErrnoException)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') {
      throw damaged(`it is damaged: HDF5 made no progress on it in ${seconds} s`);
    }
    const innermost = [...messageOf(error).matchAll(/\(\): (.*)/g)].at(-1)?.[1];
    throw damaged(`it is not an HDF5 file, or is damaged: ${innermost ?? messageOf(error)}`);
  }
}

async function loadLibrary(): Promise<typeof H5> {
  try {
    return await import('h5wasm/node');
  } catch (cause) {
    throw missingPackage('HDF5', 'h5wasm', cause);
  }
}

/** `Dataset.slice` refuses float16, so the bytes are fetched as it would fetch them. */
function sliceHalves(
  h5: typeof H5,
  dataset: H5.Dataset,
  first: number,
  shape: number[],
): Uint16Array {
  const bytes = 2 * shape[0] * shape[1];
  const [count, offset, strides] = [shape, [first, 0], [1, 1]].map((pair) => pair.map(BigInt));
  const pointer = h5.Module._malloc(bytes);
  try {
    h5.Module.get_dataset_data(
      dataset.file_id,
      dataset.path,
      count,
      offset,
      strides,
      BigInt(pointer),
    );
    const view = new DataView(h5.Module.HEAPU8.buffer, pointer, bytes);
    const { littleEndian } = dataset.metadata;
    return Uint16Array.from({ length: bytes / 2 }, (_, at) => view.getUint16(2 * at, littleEndian));
  } finally {
    h5.Module._free(pointer);
  }
}

async function readDataset(
  h5: typeof H5,
  name: string,
  dataset: H5.Dataset,
  fileBytes: number,
): Promise<Rows> {
  const plugIn = callHdf5(() => dataset.filters).find(({ id }) => id >= FIRST_PLUG_IN);
  if (plugIn) {
    const cause = `${name} is compressed with ${show(plugIn.name)}, which cannot be read here`;
    throw new NbnnError('UNSUPPORTED', `${cause}: save it with compression='gzip', or with none`);
  }
  const { type, size } = callHdf5(() => dataset.metadata);
  const fromHalf = type === FLOAT_CLASS && size === 2 && float16ToFloat32;
  const shape = callHdf5(() => dataset.shape) ?? [];
  const [count, dimensions] = shape;
  if (!(count * dimensions > 0) || shape.length > 2) return rowsOfMatrix(name, [], shape);
  if (count * dimensions > MOST_VALUES_PER_BYTE * fileBytes) {
    throw damaged(
      `${name} claims ${count} × ${dimensions} values, in a file of ${fileBytes} bytes`,
    );
  }
  if (count * dimensions > MAX_VALUES) {
    throw new NbnnError('LIMIT_EXCEEDED', `${name} has more than ${MAX_VALUES} values`);
  }
  const step = Math.ceil(VALUES_PER_READ / dimensions);
  let values: Rows['values'] | undefined;
  for (let first = 0; first < count; first += step) {
    const rows = Math.min(step, count - first);
    const slice = (): unknown =>
      fromHalf
        ? new Float32Array(sliceHalves(h5, dataset, first, [rows, dimensions])).map(fromHalf)
        : dataset.slice([[first, first + rows]]);
    const data = callHdf5(slice, rows * dimensions);
    const part = rowsOfMatrix(name, data, [rows, dimensions]);
    values ??= new ARRAY_TYPES[dtypeOf(part)](count * dimensions);
    values.set(part.values, first * dimensions);
  }
  return { values: values!, dimensions };
}

function readMetric(file: H5.File): Metric | undefined {
  const distance = callHdf5(() => file.attrs.distance?.value);
  const name =
    typeof distance === 'string' ? distance.toLowerCase().replace(/[_ -]/g, '') : distance;
  if (METRICS.has(name)) return METRICS.get(name);
  throw new NbnnError('UNSUPPORTED', `its distance is ${show(distance)}, which no index has`);
}

/** Reads the layout of ann-benchmarks: `train` (or `field`), `test` and the attribute `distance`. */
export async function readHdf5(path: string, field: string = 'train'): Promise<VectorFile> {
  // HDF5 has one message for every failure to open, so the file system is asked first.
  const handle = await open(path);
  const { size } = await handle.stat().finally(() => handle.close());
  const h5 = await loadLibrary();
  (await h5.ready).activate_throwing_error_handler();
  const file = callHdf5(() => new h5.File(resolve(path), 'r'));
  try {
    const names = callHdf5(() => file.keys());
    const read = async (name: string): Promise<Rows | undefined> => {
      const entry = names.includes(name) && callHdf5(() => file.get(name));
      return entry instanceof h5.Dataset ? readDataset(h5, show(name), entry, size) : undefined;
    };
    const base = await read(field);
    if (!base) {
      throw damaged(`it has no data set ${show(field)}: name one of ${show(names)} with --field`);
    }
    return { base, metric: readMetric(file), queries: await read('test') };
  } finally {
    callHdf5(() => file.close());
  }
}
