import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Command, Option } from './cli-libraries';
import type { FeatureExtractor } from '../classify/features';
import type { TrainOptions } from '../classify/train';
import { messageOf, NbnnError } from '../core/errors';
import { usageError } from './flags';

/** The flag that {@link addFeaturesFlag} adds. */
export interface FeaturesFlag {
  features?: TrainOptions['features'];
}

const BUILT_IN = ['sift', 'dinov2'];

/** Adds `--features`. The command gets a built-in name, or the extractor that a module exports. */
export function addFeaturesFlag(command: Command): Command {
  const help = 'sift (the default), dinov2, or the path of a module that exports an extractor';
  return command
    .addOption(new Option('--features <name>', help).helpGroup('Descriptors:'))
    .hook('preAction', async () => {
      const given = command.getOptionValue('features') as string | undefined;
      if (given === undefined || BUILT_IN.includes(given)) return;
      command.setOptionValue('features', await importExtractor(given));
    });
}

async function importExtractor(path: string): Promise<FeatureExtractor> {
  if (!existsSync(path)) {
    throw usageError(`--features must be sift, dinov2 or a module, but there is no file ${path}`);
  }
  const exported = (await import(pathToFileURL(resolve(path)).href).catch((cause: unknown) => {
    const message = `Cannot load the features ${path}: ${messageOf(cause)}`;
    throw new NbnnError('IO_ERROR', message, { cause });
  })) as { default?: object };
  // What a CommonJS module exports is under `default`.
  const candidates: unknown[] = [exported.default, exported].flatMap((each = {}) => [
    each,
    ...(Object.values(Object(each) as object) as unknown[]),
  ]);
  const [extractor, rival] = new Set(candidates.filter(isExtractor));
  if (!extractor) throw usageError(`${path} exports no extractor { name, extract(pixels) }`);
  if (rival && rival.name !== extractor.name && extractor !== exported.default) {
    throw usageError(
      `${path} exports the features "${extractor.name}" and "${rival.name}". Make one the default export`,
    );
  }
  return extractor;
}

function isExtractor(value: unknown): value is FeatureExtractor {
  const { name, extract } = Object(value) as Partial<FeatureExtractor>;
  return typeof name === 'string' && typeof extract === 'function';
}
