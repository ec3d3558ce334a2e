import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { BuildCost, Contender, IndexJob } from '../../lib/bench/contender';
import { LIBRARY_NAMES, nodeContender } from '../../lib/bench/contenders';
import { countOf, dtypeOf } from '../../lib/bench/rows';
import { cachedJson } from '../cache';
import { flann } from '../peers/flann';
import { PYTHON_CONTENDERS } from '../peers/python';
import type { DataSet } from '../sets';
import { OUR_TYPES, STORAGES } from './cases';
import { type BuildOptions, gridOf, labelOf } from './grids';

const ROOT = join(__dirname, '..', '..');
const FLANN_TREES = 8;

const CONTENDERS = [
  ...LIBRARY_NAMES.map((name) => nodeContender(name, join(ROOT, 'bench'))),
  // The grid gives this one the type `auto`.
  { ...nodeContender('flat', ROOT), name: 'auto' },
  ...STORAGES.map((name) => ({ ...nodeContender('graph', ROOT), name })),
  ...PYTHON_CONTENDERS,
  flann(FLANN_TREES),
];

/** Our own indexes are kept only for as long as the addon and the search code stay the same. */
function ourFolder(set: DataSet): string {
  const search = join(ROOT, 'lib', 'search');
  const sources = readdirSync(search).filter((name) => name.endsWith('.ts'));
  const hash = createHash('sha1').update(readFileSync(join(ROOT, 'build', 'Release', 'nbnn.node')));
  for (const name of sources) hash.update(readFileSync(join(search, name)));
  const version = hash.digest('hex');
  const versions = join(ROOT, 'build', 'bench');
  if (!existsSync(join(versions, version))) rmSync(versions, { recursive: true, force: true });
  return join(versions, version, basename(set.folder));
}

export interface BuiltIndex {
  /** The contender's name and its build settings. */
  name: string;
  contender: Contender;
  job: IndexJob;
  cost: BuildCost;
  /** The size of the saved index. */
  bytes: number;
  /** Holds the index, and the settings that were found for it. */
  folder: string;
}

function shapeOf({ base, metric }: DataSet): Pick<IndexJob, 'size' | 'dimensions' | 'metric'> {
  return { size: countOf(base), dimensions: base.dimensions, metric };
}

function bytesAt(path: string): number {
  const stats = statSync(path);
  if (stats.isFile()) return stats.size;
  return readdirSync(path).reduce((sum, name) => sum + bytesAt(join(path, name)), 0);
}

/** The build settings to try for a contender on a set. */
export function variantsOf(set: DataSet, contender: string): BuildOptions[] {
  return gridOf(contender, shapeOf(set));
}

/** Builds the contender's index of the set on one thread, unless the cache has it. */
export async function builtIndex(
  set: DataSet,
  family: string,
  options: BuildOptions,
): Promise<BuiltIndex> {
  const contender = CONTENDERS.find((candidate) => candidate.name === family);
  if (!contender) throw new Error(`No contender is named ${family}`);
  const name = `${family} ${labelOf(options)}`.trim();
  const parent = OUR_TYPES.includes(family) ? ourFolder(set) : join(set.folder, 'indexes');
  const folder = join(parent, name.replace(/\W+/g, '-'));
  const files = { baseFile: set.baseFile, indexFile: join(folder, 'index') };
  const job = { ...files, ...shapeOf(set), dtype: dtypeOf(set.base), threads: 1, options };
  const cost = await cachedJson(join(folder, 'build.json'), () => {
    console.error(`Building ${name}`);
    return contender.build(job);
  });
  return { name, contender, job, cost, bytes: bytesAt(job.indexFile), folder };
}
