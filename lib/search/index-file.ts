// An index as the sections of a container. They take a prefix, so that a model's file can hold
// several indexes.
import { type Loop, runAtOnce, runInTurns } from '../core/turns';
import { checkThreads } from '../core/validate';
import {
  type JobOptions,
  native,
  type NativeIndex,
  type NativeJob,
  type NativeSection,
  type Outcome,
  runJob,
} from '../native';
import type { Container, Contents } from '../storage';
import { Engine } from './engine';
import { type MetadataOf, readFormat1 } from './format1';

function contentsOf(sections: Record<string, NativeSection>, prefix: string): Contents {
  return {
    meta: {},
    sections: Object.fromEntries(
      Object.entries(sections).map(([name, data]) => [prefix + name, data]),
    ),
  };
}

/** It holds nothing of what was removed or replaced, and can be written once. */
export function exportEngine(
  engine: Engine,
  prefix: string,
  signal?: AbortSignal,
): Promise<Contents> {
  return engine.read(
    async (snapshot) =>
      contentsOf(await engine.job((job) => native().exportIndex(snapshot, job), signal), prefix),
    signal,
  );
}

export function exportEngineSync({ source, config }: Engine, prefix: string): Contents {
  return contentsOf(native().exportIndex(source, { threads: config.threads }), prefix);
}

interface Importing {
  prepare: Loop;
  load<Job extends NativeJob>(job: Job): Outcome<Job, NativeIndex>;
}

function startImport(
  container: Container,
  prefix: string,
  meta: unknown,
  metadataOf?: MetadataOf,
): Importing {
  const { sections } = container;
  if (container.version > 1)
    return { prepare: () => false, load: (job) => native().loadIndex(sections, prefix, job) };
  const { stored, ids, fill } = readFormat1(container, prefix, meta, metadataOf);
  return {
    prepare: fill,
    load: (job) => native().importFormat1(sections, prefix, stored, ids.handle, job),
  };
}

/** Trusts nothing in the file. `meta` is that of the exported contents. */
export async function importEngine(
  container: Container,
  prefix: string,
  meta: unknown,
  options: JobOptions,
  metadataOf?: MetadataOf,
): Promise<Engine> {
  const threads = checkThreads(options.threads);
  try {
    const importing = startImport(container, prefix, meta, metadataOf);
    await runInTurns(importing.prepare, options.signal);
    return new Engine(await runJob(options, (job) => importing.load(job)), threads);
  } catch (error) {
    throw container.blame(error);
  }
}

export function importEngineSync(
  container: Container,
  prefix: string,
  meta: unknown,
  options: JobOptions,
): Engine {
  const threads = checkThreads(options.threads);
  return container.interpret(() => {
    const importing = startImport(container, prefix, meta);
    runAtOnce(importing.prepare);
    return new Engine(importing.load({ threads }), threads);
  });
}
