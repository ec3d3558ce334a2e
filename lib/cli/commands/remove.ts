import { stat } from 'node:fs/promises';
import type { Command } from '../cli-libraries';
import type { Model } from '../../classify/model';
import { counted } from '../../evaluate/wording';
import { listImages } from '../../images/folder';
import { CALL } from '../call';
import { changeModel } from '../change-model';
import { describeModel, type OpenFlags } from '../data';
import { addFeaturesFlag } from '../features-flag';
import { addCommonFlags, usageError } from '../flags';
import { oneLine, print, printJson, warn } from '../output';

interface Flags extends OpenFlags {
  class?: string;
}

const EXAMPLES = `
Examples:
  nbnn remove photos.nbnn photos/cat/17.jpg
  nbnn remove photos.nbnn --class fox`;

/** Adds `nbnn remove`. */
export function addRemoveCommand(program: Command): void {
  const command = program
    .command('remove')
    .description('make a saved model forget training images, or a class')
    .argument('<model>', 'a file from nbnn train, which is replaced')
    .argument('[images...]', 'training images by their paths, copies of them, or folders of them')
    .option('--class <label>', 'forget this class and all its images');
  addFeaturesFlag(addCommonFlags(command)).addHelpText('after', EXAMPLES).action(run);
}

/** The model still knows an image by its name when the file is gone. */
async function expand(input: string): Promise<string[]> {
  const isFolder = (await stat(input).catch(() => undefined))?.isDirectory();
  return isFolder ? [...(await listImages([input], warn))] : [input];
}

async function removeClass(model: Model, label: string): Promise<number> {
  const before = model.images.length;
  await model.removeClass(label);
  return before - model.images.length;
}

async function run(path: string, inputs: string[], flags: Flags): Promise<void> {
  const label = flags.class;
  if ((label === undefined) === (inputs.length === 0)) {
    throw usageError('Name either the images to forget, or a class with --class');
  }
  const images = (await Promise.all(inputs.map(expand))).flat();
  const { text, ...result } = await changeModel(path, flags, async (model) => {
    const known = model.labels;
    const removed = await (label === undefined
      ? model.remove(images, CALL)
      : removeClass(model, label));
    const { labels } = model;
    const removedLabels = known.filter((each) => !labels.includes(each));
    return { model: path, removed, removedLabels, labels, text: describeModel(path, model) };
  });
  if (flags.json) return printJson(result);
  const parts = result.removedLabels.map((each) => `the class ${each}`);
  if (result.removed > 0) parts.unshift(counted(result.removed, 'image'));
  await print(oneLine(`Removed ${parts.join(', and ')}. ${text}`));
}
