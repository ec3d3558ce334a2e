import { type Command, Option } from '../cli-libraries';
import { parseSetting, readNumber, type Settings } from '../../classify/settings';
import { checkOneOf, invalid } from '../../core/validate';
import { onCommonImages } from '../../evaluate/compare';
import type { Split } from '../../evaluate/splits';
import { imageCounts } from '../../evaluate/summary';
import {
  describeValues,
  sweep,
  sweepFlag,
  type SweepPoint,
  timingNote,
  type Variations,
} from '../../evaluate/sweep';
import { partsPerClass } from '../../evaluate/sweep-classes';
import { planSweep, SWEEP_NAMES } from '../../evaluate/sweep-plan';
import { counted, duration, percent } from '../../evaluate/wording';
import { millisecondsPerImage } from '../../report/results';
import { CALL } from '../call';
import { addSplitFlags, readSplits, type SplitFlags } from '../data';
import { addFeaturesFlag, type FeaturesFlag } from '../features-flag';
import {
  addCommonFlags,
  addSettingFlags,
  candidatesOf,
  type CommonFlags,
  countOption,
  methodsHelp,
  usageError,
} from '../flags';
import { note, print, printJson, table } from '../output';
import { addReportFlag, noteReport } from '../report-flag';
import { warnOfCaveats } from '../results';

interface Flags extends Settings, CommonFlags, FeaturesFlag, SplitFlags {
  vary: Variations;
  testSample?: number;
  report?: string;
}

const EXAMPLES = `
--vary takes any setting above, or "classes". Part the numbers of one value by slashes: bin-sizes=4,4/8.
Given again, it makes one curve for each further value.

Examples:
  nbnn sweep photos --vary k=1,5,10,20 --report k.html
  nbnn sweep photos --method bow-knn,bow-svm --vary words=50,100,200,400
  nbnn sweep photos --method local-nbnn,nbnn --vary checks=64,256,1024,4096 --test-sample 100
  nbnn sweep photos --method local-nbnn,nbnn --vary classes=2,16,64,256 --test-sample 10`;

function parseVariation(text: string, earlier: Variations = {}): Variations {
  const [, given, list] = /^(?:--)?([^=]+)=(.+)$/.exec(text.replace('color=', 'colour=')) ?? [];
  if (!list) throw invalid('--vary', 'a setting and its values, such as k=1,5,10', text);
  const flags = SWEEP_NAMES.map(sweepFlag);
  const name =
    SWEEP_NAMES.find((name) => name === given) ??
    SWEEP_NAMES[flags.indexOf(checkOneOf('--vary', given, flags))];
  if (name in earlier) throw usageError(`--vary names ${given} twice`);
  const values = list.split(',').map((value) => value.trim());
  return {
    ...earlier,
    [name]: values.map((value) =>
      name === 'classes' ? readNumber(value) : parseSetting(name, value),
    ),
  };
}

/** Adds `nbnn sweep`. */
export function addSweepCommand(program: Command): void {
  const vary = new Option('--vary <setting=a,b,...>', 'the setting and the values to try');
  const command = program
    .command('sweep')
    .description('measure accuracy and time over the values of a setting')
    .argument('<folder>', 'images to train on (a folder or a CSV file)')
    .argument('[test-folder]', 'images to test on')
    .addOption(vary.argParser(parseVariation).makeOptionMandatory());
  addReportFlag(command, 'plot the curves in an HTML file');
  addSplitFlags(addCommonFlags(command)).addOption(
    countOption('--test-sample', 'test on a sample of this many images in all').helpGroup(
      'Splits:',
    ),
  );
  addSettingFlags(addFeaturesFlag(command))
    .addHelpText('after', `${methodsHelp()}\n${EXAMPLES}`)
    .action(run);
}

/** Where the sweep departs from the data as given. */
function notesOn(split: Split, { vary, testSample }: Flags): string[] {
  const parts = vary.classes ? partsPerClass(split, Math.max(...vary.classes)) : 1;
  const notes: string[] = [];
  if (parts > 1) {
    notes.push(
      `Each class is cut into ${parts} sub-classes, at every point. An answer is right if it names any part of the image's class.`,
    );
  }
  if (testSample && testSample < split.test.length) {
    notes.push(
      `Each point is tested on a seeded sample of at most ${counted(testSample, 'image')}.`,
    );
  }
  return notes;
}

function asJson(point: SweepPoint): object {
  const { trials, ...summary } = point;
  const { settings } = trials[0];
  const images = imageCounts(trials[0]);
  return { ...summary, millisecondsPerImage: millisecondsPerImage(point), ...images, settings };
}

function asText(points: SweepPoint[]): string {
  const rows = points.map((point) => [
    point.method,
    describeValues(point.values),
    percent(point.accuracy) + (point.trials.length > 1 ? ` ± ${(100 * point.std).toFixed(1)}` : ''),
    duration(point.seconds.train),
    `${millisecondsPerImage(point).toFixed(1)} ms`,
  ]);
  const heading = ['Method', 'Value', 'Accuracy', 'Train', 'Per image'];
  return `${table([heading, ...rows])}\n\n${timingNote(Object.keys(points[0].values))}`;
}

async function run(folder: string, testFolder: string | undefined, flags: Flags): Promise<void> {
  const { vary, testSample, report } = flags;
  if (vary.method && flags.method)
    throw usageError('Give the methods to --method or to --vary, not to both');
  const settings = candidatesOf({ ...flags, method: vary.method?.join() ?? flags.method });
  const candidates = settings.slice(0, vary.method && 1);
  // A wrong call is refused before any image is read.
  planSweep(candidates, vary);
  const splits = await readSplits(folder, testFolder, flags);
  const notes = notesOn(splits[0], flags);
  notes.forEach((text) => note(text));

  let points: SweepPoint[] = [];
  try {
    for await (const point of sweep(splits, candidates, vary, { testSample, ...CALL })) {
      points.push(point);
      if (flags.json) await printJson(asJson(point));
    }
  } finally {
    points = onCommonImages(points);
    // The points that finished are worth showing even if a later one fails or is interrupted.
    if (!flags.json && points.length > 0) await print(asText(points));
    warnOfCaveats(points);
  }
  if (report === undefined) return;
  const { writeSweepReport } = await import('../../report/index.js');
  await writeSweepReport(report, points, { source: folder, testSource: testFolder, notes });
  noteReport(report);
}
