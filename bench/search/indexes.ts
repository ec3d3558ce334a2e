import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { BuildCost, Contender, IndexJob } from '../../lib/bench/contender';
import { LIBRARY_NAMES, nodeContender } from '../../lib/bench/contenders';
import { countOf, dtypeOf } from '../../lib/bench/rows';
import { cachedJson } from '../cache';
import { flann } from '../peers/flann';
import { PYTHON_CONTENDERS } from '../peers/python';
import type { DataSet } from '../sets';
import { OUR_TYPES } from './cases';

const ROOT = join(__dirname, '..', '..');
const FLANN_TREES = 8;

const CONTENDERS = [
  ...LIBRARY_NAMES.map((name) => nodeContender(name, join(ROOT, 'bench'))),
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
  contender: Contender;
  job: IndexJob;
  cost: BuildCost;
  /** Holds the index, and the settings that were found for it. */
  folder: string;
}

/** Builds the contender's index of the set on one thread, unless the cache has it. */
export async function builtIndex(set: DataSet, name: string): Promise<BuiltIndex> {
  const contender = CONTENDERS.find((candidate) => candidate.name === name);
  if (!contender) throw new Error(`No contender is named ${name}`);
  const folder = join(OUR_TYPES.includes(name) ? ourFolder(set) : set.folder, name);
  const job = {
    baseFile: set.baseFile,
    indexFile: join(folder, 'index'),
    size: countOf(set.base),
    dimensions: set.base.dimensions,
    dtype: dtypeOf(set.base),
    metric: set.metric,
    threads: 1,
  };
  const cost = await cachedJson(join(folder, 'build.json'), () => {
    console.error(`Building ${name}`);
    return contender.build(job);
  });
  return { contender, job, cost, folder };
}
