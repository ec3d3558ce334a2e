import { stat } from 'node:fs/promises';
import type { Command } from '../cli-libraries';
import { flagOf, SETTING_NAMES, SETTINGS } from '../../classify/settings';
import { timed } from '../../core/timed';
import {
  compareMethods,
  type CompareOptions,
  type MethodResult,
  summarise,
  type Trial,
} from '../../evaluate/compare';
import { evaluate } from '../../evaluate/evaluate';
import { drawSplits } from '../../evaluate/splits';
import { counted } from '../../evaluate/wording';
import { isLabelsFile } from '../../images/labels-table';
import type { ReportedModel } from '../../report';
import { CALL } from '../call';
import { addClusterFlags, type ClusterFlags, openPredictor } from '../cluster-flags';
import { addSplitFlags, type ModelFlags, readFolder, readSplits, type SplitFlags } from '../data';
import { addFeaturesFlag } from '../features-flag';
import { addCommonFlags, addSettingFlags, candidatesOf, methodsHelp, usageError } from '../flags';
import { interruption as signal } from '../interrupt';
import { note, print, printJson } from '../output';
import { addReportFlag, noteReport } from '../report-flag';
import { resultAsJson, resultsAsText, warnOfCaveats } from '../results';

interface Flags extends ModelFlags, SplitFlags, ClusterFlags {
  report?: string;
}

interface Options extends CompareOptions {
  onTrial?: (trial: Trial, model: ReportedModel, splitNumber: number) => Promise<void>;
}

const EXAMPLES = `
--method takes several methods, parted by commas, or "all".
Without a test folder or --train-per-class, a quarter of each class is held out.

Examples:
  nbnn evaluate photos/train photos/test
  nbnn evaluate photos --train-per-class 15 --test-per-class 15 --splits 5
  nbnn evaluate photos --method local-nbnn,fisher-svm --report report.html
  nbnn evaluate photos.nbnn photos/test`;

/** Adds `nbnn evaluate`. */
export function addEvaluateCommand(program: Command): void {
  const command = program
    .command('evaluate')
    .description('measure the accuracy of methods on a folder, or of a saved model')
    .argument('<folder-or-model>', 'images to train on (a folder or a CSV file), or a model file')
    .argument('[test-folder]', 'images to test on')
    .option('--no-mmap', 'read a whole model first, in place of mapping it');
  addReportFlag(command, 'write an HTML file with the confusion matrix and the images that fail');
  addClusterFlags(addSettingFlags(addSplitFlags(addFeaturesFlag(addCommonFlags(command)))))
    .addHelpText('after', `${methodsHelp()}\n${EXAMPLES}`)
    .action(run);
}

async function* trainAndTest(
  folder: string,
  testFolder: string | undefined,
  flags: Flags,
  options: Options,
): AsyncGenerator<MethodResult> {
  if (flags.redis !== undefined) throw usageError('--redis needs a saved model, not a folder');
  const candidates = candidatesOf(flags);
  const splits = await readSplits(folder, testFolder, flags);
  const { train, test } = splits[0];
  const classes = counted(new Set(train.map(({ label }) => label)).size, 'class');
  note(
    `Reading ${counted(train.length, 'training image')} of ${classes}, and ${counted(test.length, 'test image')}`,
  );
  yield* compareMethods(splits, candidates, options);
}

async function* testSaved(
  path: string,
  testFolder: string | undefined,
  flags: Flags,
  { onTrial, ...call }: Options,
): AsyncGenerator<MethodResult> {
  const fixed = SETTING_NAMES.find(
    (name) =>
      flags[name] !== undefined &&
      !SETTINGS[name].queryTime &&
      name !== 'method' &&
      name !== 'seed',
  );
  if (fixed) throw usageError(`--${flagOf(fixed)} is fixed when a model is trained`);
  if (flags.trainPerClass ?? flags.splits)
    throw usageError('--train-per-class and --splits need a folder to train on, not a model');
  await using model = await openPredictor(path, flags);
  if (testFolder === undefined)
    throw usageError(`Name the images to test on: nbnn evaluate ${path} <test-folder>`);
  const { testPerClass, seed } = flags;
  const [split] = drawSplits([], { test: await readFolder(testFolder), testPerClass, seed });
  const { result: evaluation, seconds: predict } = await timed(() =>
    evaluate(model, split.test, call),
  );
  const trial = {
    split,
    settings: model.settings,
    skippedInTraining: [],
    evaluation,
    seconds: { train: 0, predict },
  };
  await onTrial?.(trial, model, 0);
  yield summarise(model.method, [trial]);
}

async function run(source: string, testFolder: string | undefined, flags: Flags): Promise<void> {
  const isModel = !isLabelsFile(source) && (await stat(source).catch(() => undefined))?.isFile();
  const reports = flags.report === undefined ? undefined : await import('../../report/index.js');
  const report =
    reports && new reports.EvaluationReport({ source, testSource: testFolder, signal });
  const options: Options = { ...CALL, onTrial: report?.onTrial };
  const results: MethodResult[] = [];
  try {
    for await (const result of (isModel ? testSaved : trainAndTest)(
      source,
      testFolder,
      flags,
      options,
    )) {
      results.push(result);
      if (flags.json) await printJson(resultAsJson(result));
    }
  } finally {
    // The methods that finished are worth showing even if a later one fails or is interrupted.
    if (!flags.json && results.length > 0) await print(resultsAsText(results));
    warnOfCaveats(results);
  }
  if (flags.report === undefined) return;
  await report?.write(flags.report, results);
  noteReport(flags.report);
}
