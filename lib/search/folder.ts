import { resolve } from 'node:path';
import { NbnnError } from '../core/errors';
import { checkBoolean, checkOptions, checkPath, checkSignal, show } from '../core/validate';
import { native, runJob } from '../native';
import { type Config, OPTION_NAMES, resolveConfig } from './config';
import { Engine } from './engine';
import type { OpenOptions } from './types';

/** The first option that was given, and is not what the folder holds. */
function contradiction(
  given: OpenOptions,
  wanted: Config,
  stored: Config,
): keyof Config | undefined {
  return (Object.keys(wanted) as (keyof Config)[]).find(
    (name) => given[name] !== undefined && wanted[name] !== stored[name],
  );
}

export async function openFolder(folder: string, options: OpenOptions): Promise<Engine> {
  // The program may change its working folder later.
  const path = resolve(checkPath('folder', folder));
  const {
    readOnly = false,
    signal,
    ...given
  } = checkOptions('options', options, [...OPTION_NAMES, 'readOnly', 'signal']);
  checkBoolean('readOnly', readOnly);
  const wanted = resolveConfig({ ...given, dimensions: given.dimensions ?? 1 });
  const { threads } = wanted;
  const index = await runJob({ threads, signal: checkSignal(signal) }, (job) =>
    native().openIndex(path, readOnly, given.dimensions === undefined ? undefined : wanted, job),
  );
  const engine = new Engine(index, threads, true);
  const name = contradiction(given, wanted, engine.config);
  if (name === undefined) return engine;
  engine.dispose();
  throw new NbnnError(
    'INVALID_ARGUMENT',
    `${folder} holds an index with ${name} ${show(engine.config[name])}, but ${show(given[name])} was asked for. Leave the option out, or use another folder`,
  );
}
