import type { Command } from '../cli-libraries';
import { type Audit, audit } from '../../classify/audit';
import type { Settings } from '../../classify/settings';
import { counted, percent } from '../../evaluate/wording';
import { CALL } from '../call';
import { readFolder } from '../data';
import { addFeaturesFlag, type FeaturesFlag } from '../features-flag';
import {
  addCommonFlags,
  addSettingFlags,
  type CommonFlags,
  methodsHelp,
  oneCandidateOf,
} from '../flags';
import { oneLine, print, printJson, table, warnSkipped } from '../output';
import { addReportFlag, noteReport } from '../report-flag';

interface Flags extends Settings, CommonFlags, FeaturesFlag {
  report?: string;
}

const EXAMPLES = `
Examples:
  nbnn audit photos --report audit.html
  nbnn audit photos --features dinov2 --json`;

/** Adds `nbnn audit`. */
export function addAuditCommand(program: Command): void {
  const command = program
    .command('audit')
    .description('look for wrong labels and duplicates in a folder of training images')
    .argument('<folder>', 'one sub-folder for each class, or a labels file');
  addReportFlag(command, 'write an HTML file that shows the suspects and the duplicates');
  addSettingFlags(addFeaturesFlag(addCommonFlags(command)))
    .addHelpText('after', `${methodsHelp()}\n${EXAMPLES}`)
    .action(run);
}

function asText({ mislabelled, duplicates, images }: Audit): string {
  const suspects = mislabelled.map(({ image, label, suggested, confidence }) => [
    image,
    label,
    suggested,
    percent(confidence),
  ]);
  const copies = duplicates.map((group) => `  ${group.map(oneLine).join('  =  ')}`);
  return [
    suspects.length > 0 && table([['Image', 'Label', 'Suggested', 'Confidence'], ...suspects]),
    copies.length > 0 && ['Duplicates:', ...copies].join('\n'),
    `Checked ${counted(images.length, 'image')}: ${counted(suspects.length, 'doubtful label')}, ` +
      `${counted(copies.length, 'picture')} with duplicates`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

async function run(folder: string, flags: Flags): Promise<void> {
  const options = oneCandidateOf(flags, 'An audit');
  const found = await audit(await readFolder(folder), { ...options, ...CALL });
  warnSkipped(found.skipped);
  await (flags.json ? printJson({ ...found, images: found.images.length }) : print(asText(found)));
  if (flags.report === undefined) return;
  const { writeAuditReport } = await import('../../report/index.js');
  await writeAuditReport(flags.report, found, { source: folder, signal: CALL.signal });
  noteReport(flags.report);
}
