import type { Command } from '../cli-libraries';
import { QUERY_SETTING_NAMES } from '../../classify/settings';
import { type ErrorCode, NbnnError } from '../../core/errors';
import { listImages } from '../../images/folder';
import { CALL } from '../call';
import { type ModelFlags, openModel } from '../data';
import { addFeaturesFlag } from '../features-flag';
import { addCommonFlags, addSettingFlags, countOption } from '../flags';
import { oneLine, print, printJson, warn, warnSkipped } from '../output';
import { rounded } from '../prediction-formats';
import { showProgress } from '../progress';
import { addReportFlag, noteReport } from '../report-flag';

interface Flags extends ModelFlags {
  top?: number;
  report?: string;
}

const DEFAULT_TOP = 5;

/** The errors that are about one image, and so end nothing. */
const IMAGE_FAULTS: readonly ErrorCode[] = [
  'FILE_NOT_FOUND',
  'UNREADABLE_IMAGE',
  'LIMIT_EXCEEDED',
  'NO_DESCRIPTORS',
];

const EXAMPLES = `
Example:
  nbnn similar photos.nbnn new.jpg --top 8 --report similar.html`;

/** Adds `nbnn similar`. */
export function addSimilarCommand(program: Command): void {
  const command = program
    .command('similar')
    .description('find the training images that are most like an image')
    .argument('<model>', 'a file from nbnn train')
    .argument('<images...>', 'images and folders')
    .addOption(countOption('--top', `how many to find for each image (default: ${DEFAULT_TOP})`))
    .option('--no-mmap', 'read the whole model first, in place of mapping it');
  addReportFlag(command, 'write an HTML file that shows them side by side');
  addSettingFlags(addFeaturesFlag(addCommonFlags(command)), QUERY_SETTING_NAMES)
    .addHelpText('after', EXAMPLES)
    .action(run);
}

async function run(modelPath: string, inputs: string[], flags: Flags): Promise<void> {
  const images = await listImages(inputs, warn);
  using model = await openModel(modelPath, flags);
  const reports = flags.report === undefined ? undefined : await import('../../report/index.js');
  const report = reports && new reports.SimilarReport({ source: modelPath });
  let [done, found] = [0, 0];
  for (const image of images) {
    const similar = await model
      .similar(image, flags.top ?? DEFAULT_TOP, CALL)
      .catch((error: unknown) => {
        if (error instanceof NbnnError && IMAGE_FAULTS.includes(error.code)) return error;
        throw error;
      });
    if (similar instanceof NbnnError) {
      warnSkipped([{ reason: similar.message }]);
      if (flags.json)
        await printJson({ image, similar: [], error: similar.message, code: similar.code });
    } else {
      found++;
      const lines = similar.map((near) =>
        [image, near.image, near.label, `${rounded(near.distance)}`].map(oneLine).join('\t'),
      );
      await (flags.json ? printJson({ image, similar }) : print(lines.join('\n')));
      await report?.add(image, similar);
    }
    showProgress({ phase: 'searching', done: ++done, total: images.length });
  }
  if (flags.report !== undefined) {
    await report?.write(flags.report);
    noteReport(flags.report);
  }
  if (found === 0) throw new NbnnError('INVALID_DATASET', 'No image could be used');
}
