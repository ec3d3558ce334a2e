import type { Command } from './cli-libraries';
import { methodNamed } from '../classify/methods';
import { loadModel, type Model } from '../classify/model';
import { checkSettings, QUERY_SETTING_NAMES, type Settings } from '../classify/settings';
import { NbnnError } from '../core/errors';
import { drawSplits, type Split } from '../evaluate/splits';
import { counted } from '../evaluate/wording';
import { loadImageFolder } from '../images/folder';
import type { FileExample } from '../images/types';
import type { FeaturesFlag } from './features-flag';
import { type CommonFlags, countOption, usageError, warnOfUnread } from './flags';
import { interruption } from './interrupt';
import { warn } from './output';

/** The flags that {@link addSplitFlags} adds. */
export interface SplitFlags {
  trainPerClass?: number;
  testPerClass?: number;
  splits?: number;
  seed?: number;
}

/** The flags of a command that opens a model. */
export interface OpenFlags extends CommonFlags, FeaturesFlag {
  mmap: boolean;
}

/** The flags of a command that asks a model. */
export interface ModelFlags extends Settings, OpenFlags {}

/** Adds the flags that say how images are drawn for training and testing. */
export function addSplitFlags(command: Command): Command {
  const options = [
    countOption('--train-per-class', 'draw this many training images of each class'),
    countOption('--test-per-class', 'draw up to this many test images of each class'),
    countOption('--splits', 'repeat with this many draws, and show the mean and spread'),
  ];
  for (const option of options) command.addOption(option.helpGroup('Splits:'));
  return command;
}

/** Lists a folder or a labels file, with warnings on standard error. */
export function readFolder(path: string): Promise<FileExample[]> {
  return loadImageFolder(path, { onWarning: warn });
}

/** The splits that the arguments `<folder> [test-folder]` and the flags ask for. */
export async function readSplits(
  folder: string,
  testFolder: string | undefined,
  { trainPerClass, testPerClass, splits, seed }: SplitFlags,
): Promise<Split<FileExample>[]> {
  const examples = await readFolder(folder);
  const test = testFolder === undefined ? undefined : await readFolder(testFolder);
  if (test && (splits ?? 1) > 1 && !trainPerClass && !testPerClass) {
    throw usageError(
      'With a test folder, --splits needs --train-per-class or --test-per-class: all draws would be the same',
    );
  }
  const drawn = drawSplits(examples, { test, trainPerClass, testPerClass, splits, seed });
  const tested = new Set(drawn[0].test.map(({ label }) => label));
  const untested = [...new Set(examples.map(({ label }) => label))].filter(
    (label) => !tested.has(label),
  );
  if (untested.length > 0) {
    warn(
      `No test image for ${counted(untested.length, 'class')}, which the accuracy leaves out: ${untested.join(', ')}`,
    );
  }
  return drawn;
}

/** Opens a model as it was saved. */
export function readModel(path: string, { features, mmap, threads }: OpenFlags): Promise<Model> {
  return loadModel(path, { features, mmap, threads, signal: interruption }).catch(
    (cause: unknown) => {
      if (!(cause instanceof NbnnError) || cause.code !== 'FEATURES_MISMATCH') throw cause;
      const advice = features === 'sift' ? 'leave out --features sift' : 'add --features <module>';
      const message = cause.message.replace('loadModel(path, { features })', advice);
      throw new NbnnError(cause.code, message, { cause });
    },
  );
}

/** A sentence on what a model holds. One of release 0.1.0 does not know its images. */
export function describeModel(path: string, { images, labels }: Model): string {
  const held = images.length > 0 ? `${counted(images.length, 'image')} of ` : '';
  return `${path} holds ${held}${counted(labels.length, 'class')}.`;
}

/** Opens a model with the query-time settings among the flags. */
export async function openModel(path: string, flags: ModelFlags): Promise<Model> {
  const model = await readModel(path, flags);
  if (flags.method !== undefined && methodNamed(flags.method).name !== model.method) {
    throw usageError(`${path} holds a ${model.method} model, not ${flags.method}`);
  }
  const settings = checkSettings(flags, QUERY_SETTING_NAMES);
  warnOfUnread(settings, [model.method]);
  return model.with(settings);
}
