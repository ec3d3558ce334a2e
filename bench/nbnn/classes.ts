// Local NBNN beside one index for each class, at 256 classes, equal checks and equal descriptors.
import { loadModel, type Model, train, Workspace } from '../../lib/classify';
import { groupBy } from '../../lib/classify/statistics';
import { timed } from '../../lib/core/timed';
import { loadImageFolder } from '../../lib/images';
import { cachedFile, dataFolder } from '../cache';
import { publish } from '../figures';
import { cachePath, type Row, spread, times } from './common';

const CLASSES = 256;
const PER_CLASS = 10;
/** The last is about what Local NBNN takes by default for a model of this size. */
const CHECKS = [1024, 4096, 14_000];
const TIMED_IMAGES = { local: 128, perClass: 16 };

export const classes: Row = async () => {
  // Caltech-101 has too few classes, so each is split into three. The rest are the test images.
  const groups = [
    ...groupBy(await loadImageFolder(dataFolder('caltech101')), ({ label }) => label).values(),
  ];
  const examples = groups
    .flatMap((members) => members.slice(0, 3 * PER_CLASS))
    .map(({ image }, at) => ({ image, label: `${Math.floor(at / PER_CLASS)}` }))
    .slice(0, CLASSES * PER_CLASS);
  const images = groups.flatMap((members) =>
    members.slice(3 * PER_CLASS).map(({ image }) => image),
  );
  const workspace = new Workspace();
  const open = async (method: string): Promise<Model> => {
    const path = await cachedFile(cachePath(`${CLASSES}-classes.${method}`), async (partial) => {
      using model = await train(examples, {
        method,
        position: 1.2,
        normalize: 'root',
        k: 10,
        workspace,
      });
      await model.save(partial);
    });
    return loadModel(path, { threads: 1 });
  };
  const [local, perClass] = [await open('local-nbnn'), await open('nbnn')];

  const time = async (model: Model, checks: number, count: number): Promise<number> => {
    const predict = (): unknown => model.with({ checks }).predict(spread(images, count));
    return (1000 * (await timed(predict)).seconds) / count;
  };

  return async () => {
    const rows = [['Checks', 'nbnn, ms an image', 'local-nbnn, ms an image', 'Ratio']];
    // Both have then loaded the decoder and compiled their code.
    await time(perClass, 1, 1);
    await time(local, 1, TIMED_IMAGES.local);
    for (const checks of CHECKS) {
      const slow = await time(perClass, checks, TIMED_IMAGES.perClass);
      const fast = await time(local, checks, TIMED_IMAGES.local);
      rows.push([`${checks}`, slow.toFixed(0), fast.toFixed(1), times(slow / fast)]);
    }
    publish({
      page: 'benchmarks-images',
      title: 'Many classes',
      command: 'npm run bench -- nbnn',
      method: `${CLASSES} classes of ${PER_CLASS} images are made by cutting those of Caltech-101 in three. The times are from file to
      label, with k = 10, equal \`checks\` and the same descriptors, on one thread. The poster reports 100×. Here that depends
      on \`checks\`, since decoding, SIFT and the scan of one list are a fixed cost.`,
      results: [rows],
    });
    local.dispose();
    perClass.dispose();
  };
};
