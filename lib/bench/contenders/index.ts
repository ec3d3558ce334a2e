import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { NbnnError } from '../../core/errors';
import { timed } from '../../core/timed';
import type { BuildCost, Contender, Run, SearchJob } from '../contender';
import { type Rows, sliceRows } from '../rows';
import type { BuildRequest } from './build-process';
import { LIBRARIES, type LibraryName } from './libraries';
import { type Library, type LoadedIndex, requireFrom } from './library';

export { type LibraryName } from './libraries';
export const LIBRARY_NAMES = Object.keys(LIBRARIES) as LibraryName[];

async function buildApart(request: BuildRequest, signal?: AbortSignal): Promise<BuildCost> {
  const args = [...process.execArgv, require.resolve('./build-process'), JSON.stringify(request)];
  try {
    const { stdout } = await promisify(execFile)(process.execPath, args, { signal });
    return JSON.parse(stdout) as BuildCost;
  } catch (cause) {
    const { stderr, signal: endedBy } = cause as { stderr?: string; signal?: string };
    const reason = stderr === '' ? `its process ended with ${endedBy ?? 'an error'}` : stderr;
    throw new NbnnError('INTERNAL', `Cannot build ${request.name}: ${reason ?? ''}`, { cause });
  }
}

async function search(index: LoadedIndex, queries: Rows, job: SearchJob): Promise<Run> {
  const { first = 0, count, batch, k } = job;
  const batches: Rows[] = [];
  for (let done = 0; done < count; done += batch) {
    batches.push(sliceRows(queries, first + done, first + Math.min(done + batch, count)));
  }
  const calls = await index.prepare(batches, job);
  const ids = new Int32Array(count * k).fill(-1);
  const latencies = new Float64Array(calls.length);
  const { seconds, cpuSeconds } = await timed(async () => {
    for (let i = 0; i < calls.length; i++) {
      const start = performance.now();
      const pending = calls[i](ids, i * batch * k);
      if (pending) await pending;
      latencies[i] = (performance.now() - start) / 1e3;
    }
  });
  return { ids, seconds, cpuSeconds, latencies };
}

/** The package that a peer needs. */
export function packageOf(name: LibraryName): string | undefined {
  return LIBRARIES[name].requires;
}

/** Whether the library is ours, or a peer that can be required from the folder. */
export function isInstalled(name: LibraryName, from: string): boolean {
  const requires = packageOf(name);
  try {
    if (requires !== undefined) requireFrom(from).resolve(requires);
    return true;
  } catch {
    return false;
  }
}

/** One of our index types or a Node peer, which is required from the folder `from`. */
export function nodeContender(name: LibraryName, from: string, signal?: AbortSignal): Contender {
  const library: Library = LIBRARIES[name];
  return {
    name,
    knobs: library.knobs,
    build: (job) => buildApart({ name, job, from }, signal),
    async open(job, queries) {
      const index = await library.load(job, from);
      return {
        run: (searchJob) => search(index, queries, searchJob),
        close(): void {
          index.close();
        },
      };
    },
  };
}
