import { createInterface } from 'node:readline';
import { setFlagsFromString } from 'node:v8';
import { type Command, Option } from '../cli-libraries';
import type { Model } from '../../classify/model';
import type { Progress } from '../../classify/run';
import { flagOf, QUERY_SETTING_NAMES } from '../../classify/settings';
import type { RemoteModel } from '../../cluster';
import { NbnnError } from '../../core/errors';
import { counted } from '../../evaluate/wording';
import { listImages } from '../../images/folder';
import { isInside } from '../../images/path-list';
import { checkDistinct } from '../check-output';
import { addClusterFlags, type ClusterFlags, openPredictor } from '../cluster-flags';
import type { ModelFlags } from '../data';
import { addDoubtFlags, type DoubtFlags, hasLimits, isDoubtful } from '../doubt';
import { addFeaturesFlag } from '../features-flag';
import { addCommonFlags, addSettingFlags, countOption, usageError } from '../flags';
import { interruption as signal } from '../interrupt';
import { note, print, warn, warnSkipped } from '../output';
import { PredictionFile } from '../prediction-file';
import { csvFormat, jsonFormat, type PredictionFormat, textFormat } from '../prediction-formats';
import { showProgress } from '../progress';
import { addReportFlag, noteReport } from '../report-flag';
import { prepareFolder, REVIEW_FOLDER, sortInto } from '../sort-into';

interface Flags extends ModelFlags, ClusterFlags, DoubtFlags {
  sortInto?: string;
  top?: number;
  csv?: boolean;
  output?: string;
  resume?: boolean;
  report?: string;
}

const EXAMPLES = `
Examples:
  nbnn predict photos.nbnn new.jpg --top 3
  nbnn predict photos.nbnn inbox --csv -o labels.csv --resume
  nbnn predict photos.nbnn inbox --min-confidence 0.9 --max-novelty 1 --sort-into sorted
  find . -name '*.jpg' | nbnn predict photos.nbnn - --json`;

/** Adds `nbnn predict`. */
export function addPredictCommand(program: Command): void {
  const command = program
    .command('predict')
    .description('classify images with a saved model, printing each result as it comes')
    .argument('<model>', 'a file from nbnn train')
    .argument('[images...]', 'images and folders; - reads paths from standard input, one a line')
    .addOption(countOption('--top', 'show this many classes for each image, with their scores'))
    .addOption(new Option('--csv', 'print CSV').conflicts('json'))
    .option('-o, --output <file>', 'write to this file in place of standard output')
    .option('--resume', 'keep what the output file holds, and do only the other images')
    .option('--no-mmap', 'read the whole model first, in place of mapping it');
  addDoubtFlags(command).option(
    '--sort-into <folder>',
    `copy each image into its class's folder, and doubtful ones into ${REVIEW_FOLDER}`,
  );
  addReportFlag(command, 'write an HTML file that shows the images, and which parts voted');
  addSettingFlags(addFeaturesFlag(addCommonFlags(command)), [
    'method',
    'seed',
    ...QUERY_SETTING_NAMES,
  ]);
  addClusterFlags(command).addHelpText('after', EXAMPLES).action(run);
}

function formatOf(flags: Flags, model: Model | RemoteModel): PredictionFormat {
  const { json, csv, top } = flags;
  const classCount = model.labels.length;
  // A model of release 0.1.0 knows no images and gives no confidence, so its columns stay the same.
  const isOld = 'images' in model && model.images.length === 0;
  if (csv) return csvFormat(Math.min(top ?? 1, classCount), !isOld);
  return json ? jsonFormat(top) : textFormat(top, hasLimits(flags) || classCount === 1);
}

/** The model's progress before it classifies, such as a download. The images are counted here. */
function showPreparation(progress: Progress): void {
  if (progress.phase !== 'classifying') showProgress(progress);
}

/** Whether an image is a copy that an earlier run has put into a folder inside the input. */
function sortedBefore(
  inputs: readonly string[],
  { sortInto: folder }: Flags,
): (path: string) => boolean {
  if (folder === undefined || inputs.some((input) => isInside(folder, input))) return () => false;
  return (path) => isInside(folder, path);
}

async function* withStandardInput(inputs: string[]): AsyncGenerator<string> {
  for (const input of inputs) {
    if (input !== '-') yield* await listImages([input], warn);
    else
      for await (const line of createInterface({ input: process.stdin, signal }))
        if (line !== '') yield line;
  }
}

async function checkCall(
  modelPath: string,
  inputs: string[],
  { output, resume }: Flags,
): Promise<void> {
  if (inputs.length === 0) {
    throw usageError('Name the images or folders to classify, or - for paths on standard input');
  }
  if (output !== undefined) await checkDistinct('--output', output, [modelPath, ...inputs]);
  else if (resume) throw usageError('--resume needs --output');
}

async function run(modelPath: string, inputs: string[], flags: Flags): Promise<void> {
  await checkCall(modelPath, inputs, flags);
  // In a long run V8 lets its heap grow, and the Buffers of finished images then wait to be freed.
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--optimize-for-size');
  const { output, resume = false } = flags;
  await using model = await openPredictor(modelPath, flags);
  const changed = QUERY_SETTING_NAMES.find((name) => flags[name] !== undefined);
  if (changed && hasLimits(flags)) {
    warn(`Confidence and novelty were calibrated with the model's own --${flagOf(changed)}`);
  }
  const reports = flags.report === undefined ? undefined : await import('../../report/index.js');
  const report = reports && new reports.PredictionReport(model, { source: modelPath, signal });
  const paths = inputs.includes('-') ? withStandardInput(inputs) : await listImages(inputs, warn);
  const format = formatOf(flags, model);
  if (flags.sortInto !== undefined) await prepareFolder(flags.sortInto);
  const file = output === undefined ? undefined : await PredictionFile.open(output, format, resume);
  if (file?.resumed) note(`${output} holds ${counted(file.resumed, 'image')} already`);
  if (!file && format.header !== undefined) await print(format.header);

  const underWay: string[] = [];
  let total = 'length' in paths ? paths.length : undefined;
  const isCopy = sortedBefore(inputs, flags);
  async function* images(): AsyncGenerator<string> {
    for await (const path of paths) {
      if (isCopy(path) || file?.has(path)) {
        if (total !== undefined) total--;
        continue;
      }
      underWay.push(path);
      yield path;
    }
  }

  let [done, skipped, doubted] = [0, 0, 0];
  try {
    for await (const prediction of model.predictStream(images(), {
      signal,
      onProgress: showPreparation,
    })) {
      const path = underWay.shift() as string;
      const doubtful = isDoubtful(prediction, flags);
      const record = format.record(path, prediction, doubtful);
      if (doubtful) doubted++;
      if (prediction.error) {
        skipped++;
        warnSkipped([{ reason: prediction.error.message }]);
      }
      // The copy comes first, since --resume takes a recorded image to be done.
      if (flags.sortInto !== undefined)
        await sortInto(flags.sortInto, path, doubtful ? null : prediction.label);
      await (file ? file.write(record) : print(record));
      await report?.add(path, prediction, doubtful);
      showProgress({ phase: 'classifying', done: ++done, total });
    }
  } finally {
    await file?.file.close();
  }
  if (flags.report !== undefined) {
    await report?.write(flags.report);
    noteReport(flags.report);
  }
  if (skipped === done && !file?.resumed) {
    const cause = done === 0 ? 'none was named' : `${counted(done, 'image')} skipped`;
    throw new NbnnError('INVALID_DATASET', `No image could be classified: ${cause}`);
  }
  if (skipped > 0) warn(`${skipped} of ${counted(done, 'image')} could not be classified`);
  if (hasLimits(flags)) note(`${doubted} of ${counted(done, 'image')} too doubtful to label`);
}
