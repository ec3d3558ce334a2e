import { stat } from 'node:fs/promises';
import type { Command } from '../cli-libraries';
import { asFlags, type Settings } from '../../classify/settings';
import { train } from '../../classify/train';
import type { Shard } from '../../classify/types';
import { timed } from '../../core/timed';
import { invalid } from '../../core/validate';
import { counted, duration } from '../../evaluate/wording';
import { CALL } from '../call';
import { checkDistinct, checkWritable } from '../check-output';
import { readFolder } from '../data';
import { addFeaturesFlag, type FeaturesFlag } from '../features-flag';
import {
  addCommonFlags,
  addSettingFlags,
  type CommonFlags,
  methodsHelp,
  oneCandidateOf,
} from '../flags';
import { interruption as signal } from '../interrupt';
import { print, printJson, warnSkipped } from '../output';

interface Flags extends Settings, CommonFlags, FeaturesFlag {
  output: string;
  shard?: Shard;
}

const ONE_CLASS =
  'This is a one-class model, for finding unusual images: nbnn predict gives each a novelty, and above 1 is ' +
  'unusual. To tell classes apart, train on a sub-folder for each.';

const EXAMPLES = `
Examples:
  nbnn train photos -o photos.nbnn
  nbnn train photos -o photos.nbnn --method fisher-svm --words 64`;

/** Adds `nbnn train`. */
export function addTrainCommand(program: Command): void {
  const command = program
    .command('train')
    .description('learn the classes of a folder of images, and save the model')
    .argument('<folder>', 'one sub-folder for each class, or a labels file')
    .requiredOption('-o, --output <model>', 'the model file to write')
    .option(
      '--shard <i/n>',
      'store only part i of n of a local-nbnn model, such as 1/4',
      parseShard,
    );
  addSettingFlags(addFeaturesFlag(addCommonFlags(command)))
    .addHelpText('after', `${methodsHelp()}\n${EXAMPLES}`)
    .action(run);
}

function parseShard(text: string): Shard {
  const [part, count] = (/^(\d+)\/(\d+)$/.exec(text) ?? []).slice(1).map(Number);
  if (!(part >= 1 && part <= count)) throw invalid('--shard', 'a part from 1/n to n/n', text);
  return { index: part - 1, count };
}

async function run(folder: string, flags: Flags): Promise<void> {
  const { output, shard } = flags;
  const options = oneCandidateOf(flags, 'A model');
  await checkWritable(output);
  await checkDistinct('--output', output, [folder]);
  const examples = await readFolder(folder);
  const { result: model, seconds } = await timed(() =>
    train(examples, { ...options, shard, ...CALL }),
  );
  const { method, labels, skipped } = model;
  warnSkipped(skipped);
  await model.save(output, { signal });
  model.dispose();

  const images = examples.length - skipped.length;
  const { size: bytes } = await stat(output);
  if (flags.json) {
    return printJson({
      model: output,
      method,
      images,
      labels,
      oneClass: labels.length === 1,
      skipped,
      settings: model.settings,
      bytes,
      seconds,
    });
  }
  const lost = skipped.length > 0 ? ` (${skipped.length} skipped)` : '';
  await print(
    `Trained ${method} on ${counted(images, 'image')}${lost} of ${counted(labels.length, 'class')} in ${duration(seconds)}`,
  );
  const features = flags.features === 'dinov2' ? '--features dinov2 ' : '';
  await print(`Settings: ${features}${asFlags(model.settings)}`);
  if (labels.length === 1) await print(ONE_CLASS);
  await print(`Saved ${output} (${(bytes / 1e6).toFixed(1)} MB)`);
}
