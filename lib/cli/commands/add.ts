import type { Command } from '../cli-libraries';
import { NbnnError } from '../../core/errors';
import { respelled } from '../../evaluate/labels';
import { counted } from '../../evaluate/wording';
import { listImages } from '../../images/folder';
import type { FileExample } from '../../images/types';
import { CALL } from '../call';
import { changeModel } from '../change-model';
import { describeModel, type OpenFlags, readFolder } from '../data';
import { addFeaturesFlag } from '../features-flag';
import { addCommonFlags } from '../flags';
import { oneLine, print, printJson, warn, warnSkipped } from '../output';

interface Flags extends OpenFlags {
  class?: string;
}

const EXAMPLES = `
Examples:
  nbnn add photos.nbnn more-photos
  nbnn add photos.nbnn fox.jpg --class fox`;

/** Adds `nbnn add`. */
export function addAddCommand(program: Command): void {
  const command = program
    .command('add')
    .description('teach a saved model more images, of known or new classes')
    .argument('<model>', 'a file from nbnn train, which is replaced')
    .argument('<folder>', 'one sub-folder for each class, or a labels file')
    .option('--class <label>', 'give this label to one image, or to all images of the folder');
  addFeaturesFlag(addCommonFlags(command)).addHelpText('after', EXAMPLES).action(run);
}

async function readExamples(folder: string, label: string | undefined): Promise<FileExample[]> {
  if (label === undefined) return readFolder(folder);
  return Array.from(await listImages([folder], warn), (image) => ({ image, label }));
}

async function run(path: string, folder: string, flags: Flags): Promise<void> {
  const examples = await readExamples(folder, flags.class);
  const { text, ...result } = await changeModel(path, flags, async (model) => {
    const known = model.labels;
    await model.add(respelled(examples, known), CALL);
    const { labels, skipped } = model;
    warnSkipped(skipped);
    const added = examples.length - skipped.length;
    if (added === 0) throw new NbnnError('INVALID_DATASET', `No image of ${folder} could be used`);
    const newLabels = labels.filter((label) => !known.includes(label));
    return { model: path, added, newLabels, labels, skipped, text: describeModel(path, model) };
  });
  if (flags.json) return printJson(result);
  const { added, newLabels } = result;
  const classes =
    newLabels.length > 0
      ? `, and the ${newLabels.length > 1 ? 'classes' : 'class'} ${newLabels.join(', ')}`
      : '';
  await print(oneLine(`Added ${counted(added, 'image')}${classes}. ${text}`));
}
