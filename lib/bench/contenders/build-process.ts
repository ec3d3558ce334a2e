// Builds one index and prints its cost. In a fresh process, the growth of memory is the index's.
import { messageOf } from '../../core/errors';
import { timed } from '../../core/timed';
import { collectGarbage } from '../clock';
import type { BuildCost, IndexJob } from '../contender';
import { readVecs } from '../files/vecs';
import { sliceRows } from '../rows';
import { LIBRARIES, type LibraryName } from './libraries';

export interface BuildRequest {
  name: LibraryName;
  job: IndexJob;
  from: string;
}

async function residentBytes(): Promise<number> {
  await collectGarbage();
  return process.memoryUsage.rss();
}

async function build({ name, job, from }: BuildRequest): Promise<BuildCost> {
  const library = LIBRARIES[name];
  const base = await readVecs(job.baseFile, job.dtype);
  // A first, tiny index loads the library, whose code is no part of the cost.
  await (
    await library.build(sliceRows(base, 0, 1), { ...job, size: 1 }, from)
  )();
  const before = await residentBytes();
  const { result: save, seconds, cpuSeconds } = await timed(() => library.build(base, job, from));
  const memoryBytes = Math.max(0, (await residentBytes()) - before);
  await save();
  // Using the input last keeps it alive: freeing it would hide as much of the index's memory.
  base.values.fill(0, 0, 1);
  return { seconds, cpuSeconds, memoryBytes };
}

build(JSON.parse(process.argv[2]) as BuildRequest).then(
  (cost) => process.stdout.write(JSON.stringify(cost)),
  (error: unknown) => {
    process.stderr.write(messageOf(error));
    process.exitCode = 1;
  },
);
