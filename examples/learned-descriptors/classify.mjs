// Measures Local NBNN on DINOv2's descriptors, with few training images of each class.
import { parseArgs } from 'node:util';
import { compareMethods, drawSplits, loadImageFolder, Workspace } from 'nbnn';
import { loadDinov2 } from './dinov2.mjs';
import { dinov2Features } from './features.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    'train-per-class': { type: 'string', default: '1,5,15' },
    splits: { type: 'string', default: '5' },
    context: { type: 'string', default: '2' },
  },
});
if (positionals.length !== 1) {
  console.error('npm start -- <folder> [--train-per-class 1,5,15] [--splits 5] [--context 2]');
  process.exit(2);
}

const examples = await loadImageFolder(positionals[0]);
const options = {
  method: 'local-nbnn',
  features: dinov2Features(await loadDinov2(), Number(values.context)),
  // The extractor scales images itself, and once is better than twice.
  maxSize: 1024,
  position: 1.6,
  k: 20,
};
const workspace = new Workspace({ memoryBudget: 2 ** 32 });
const percent = (share) => (100 * share).toFixed(1);

console.error('The first run takes a while: each image goes through the network once.');
for (const trainPerClass of values['train-per-class'].split(',').map(Number)) {
  const splits = drawSplits(examples, {
    trainPerClass,
    testPerClass: 15,
    splits: Number(values.splits),
  });
  for await (const { accuracy, std } of compareMethods(splits, [options], { workspace })) {
    console.log(`${trainPerClass} a class: ${percent(accuracy)} ± ${percent(std)}%`);
  }
}
