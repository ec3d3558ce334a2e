// The figures of docs/dinov2.md: run.ts [accuracy] [novelty] [tiles] [audit] [speed]
// With --sift, the default method is measured in its place.
import { parseArgs } from 'node:util';
import { audit, train, Workspace } from '../../lib/classify';
import { mean, standardDeviation, unique } from '../../lib/classify/statistics';
import { Random } from '../../lib/core/random';
import { drawSplits, evaluate, type Evaluation } from '../../lib/evaluate';
import { noveltyAuroc } from '../../lib/evaluate/confidence';
import type { Split } from '../../lib/evaluate/splits';
import { type FileExample, loadImageFolder } from '../../lib/images';
import { dataFolder } from '../cache';
import { calibrationError } from '../calibration';
import { markdownTable } from '../markdown';
import { linearProbe } from './probe';
import { speed } from './speed';

const SWAPPED_SHARE = 0.05;

const { values: flags, positionals: asked } = parseArgs({
  allowPositionals: true,
  options: { sift: { type: 'boolean' } },
});
const features = flags.sift ? 'sift' : 'dinov2';

// Each image goes through the network once.
const workspace = new Workspace({ memoryBudget: 2 ** 33 });
const load = (...path: string[]): Promise<FileExample[]> => loadImageFolder(dataFolder(...path));
const percent = (share: number): string => (100 * share).toFixed(1);
const spread = (shares: number[]): string =>
  percent(mean(shares)) + (shares.length > 1 ? ` ± ${percent(standardDeviation(shares))}` : '');

async function evaluateAll(splits: Split[]): Promise<Evaluation[]> {
  const evaluations: Evaluation[] = [];
  for (const split of splits) {
    using model = await train(split.train, { features, workspace });
    evaluations.push(await evaluate(model, split.test, { workspace }));
  }
  return evaluations;
}

function flaggedShare({ outcomes, untrained }: Evaluation, ofUntrained: boolean): number {
  const some = outcomes.filter(({ label }) => untrained.includes(label) === ofUntrained);
  return mean(some.map(({ novelty = 0 }) => Number(novelty > 1)));
}

async function accuracy(): Promise<string[][]> {
  const rows = [['Set', 'Accuracy, %', 'Linear probe', 'Difference', 'Calibration error']];
  async function add(name: string, splits: Split[], probe?: number[]): Promise<void> {
    const evaluations = await evaluateAll(splits);
    const ours = evaluations.map((each) => each.accuracy);
    const beside = probe ? [spread(probe), percent(mean(ours) - mean(probe))] : ['', ''];
    rows.push([name, spread(ours), ...beside, mean(evaluations.map(calibrationError)).toFixed(3)]);
  }
  const caltech = await load('caltech101');
  for (const trainPerClass of [1, 5, 15]) {
    const splits = drawSplits(caltech, { trainPerClass, testPerClass: 15, splits: 5 });
    await add(
      `Caltech-101/${trainPerClass}`,
      splits,
      await linearProbe('caltech101', caltech, splits),
    );
  }
  await add('Flowers', drawSplits(await load('flowers'), { trainPerClass: 40, splits: 3 }));
  await add('15-Scene', [
    { train: await load('scene15', 'train'), test: await load('scene15', 'test') },
  ]);
  return rows;
}

async function noveltyTable(name: string, splits: Split[]): Promise<string[][]> {
  const evaluations = await evaluateAll(splits);
  const auroc = mean(evaluations.map((each) => noveltyAuroc(each.outcomes, each.untrained) ?? NaN));
  const flagged = [true, false].map((ofUntrained) =>
    percent(mean(evaluations.map((each) => flaggedShare(each, ofUntrained)))),
  );
  return [
    ['What is new', 'AUROC', 'New above 1, %', 'Known above 1, %'],
    [name, auroc.toFixed(3), ...flagged],
  ];
}

async function novelty(): Promise<string[][]> {
  const flowers = await load('flowers');
  const splits = drawSplits(flowers, { trainPerClass: 40, splits: 3 }).map((split, draw) => {
    const unseen = new Random(draw).shuffled(unique(flowers.map(({ label }) => label))).slice(0, 3);
    return { ...split, train: split.train.filter(({ label }) => !unseen.includes(label)) };
  });
  return noveltyTable('Three of nine flower species', splits);
}

async function tiles(): Promise<string[][]> {
  const split = { train: await load('tiles', 'train'), test: await load('tiles', 'test') };
  return noveltyTable('Defects of tiles', [split]);
}

async function swappedLabels(): Promise<string[][]> {
  const examples = await load('caltech101');
  const labels = unique(examples.map(({ label }) => label));
  const random = new Random(0);
  const count = Math.round(SWAPPED_SHARE * examples.length);
  const swapped = new Set(random.shuffled(examples.keys()).slice(0, count));
  const spoiled = examples.map(({ image, label }, index) => {
    const others = labels.filter((other) => other !== label);
    return { image, label: swapped.has(index) ? others[random.below(others.length)] : label };
  });
  const { mislabelled } = await audit(spoiled, { features, workspace });
  const found = mislabelled.slice(0, count).filter(({ index }) => swapped.has(index));
  return [
    ['Labels swapped in Caltech-101', 'Among as many first suspects, %'],
    [`${count} of ${examples.length}`, percent(found.length / count)],
  ];
}

const PARTS = { accuracy, novelty, tiles, audit: swappedLabels, speed };

async function main(): Promise<void> {
  for (const [name, measure] of Object.entries(PARTS)) {
    if (asked.length === 0 || asked.includes(name)) console.log(markdownTable(await measure()));
  }
}

void main();
