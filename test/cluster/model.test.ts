import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { type Model, train, type TrainOptions } from '../../lib/classify';
import { connectIndex, connectModel } from '../../lib/cluster';
import { evaluate } from '../../lib/evaluate';
import { waves } from '../images/drawings';
import { expectFailure } from '../images/helpers';
import { QUICK, useShapes } from '../report/shapes';
import { useClusters } from './clusters';

describe('a model on workers', () => {
  const newCluster = useClusters();
  const shapes = useShapes();
  let model: Model;
  let file: string;
  let images: string[];

  async function saved(name: string, options: TrainOptions = {}): Promise<[Model, string]> {
    const trained = await train(shapes.train, { ...QUICK, index: 'flat', ...options });
    await trained.save(join(shapes.folder, name));
    return [trained, join(shapes.folder, name)];
  }

  before(async () => {
    [model, file] = await saved('whole.nbnn');
    images = shapes.test.map(({ image }) => image);
  });

  it('predicts and evaluates as the model itself does', async () => {
    const cluster = await newCluster(file, file);
    const remote = cluster.own(
      await connectModel({ ...cluster.options, model: file, batchSize: 4, k: 2 }),
    );
    const mixed = [...images, readFileSync(images[0]), waves(60, 40), shapes.train[0].image];
    expect(await remote.predict(mixed)).to.eql(await model.with({ k: 2 }).predict(mixed));
    expect(await evaluate(remote, shapes.test)).to.eql(
      await evaluate(model.with({ k: 2 }), shapes.test),
    );
  });

  it('merges the neighbours of shards into the votes of one model', async () => {
    const parts = await Promise.all(
      [0, 1, 2].map((index) => saved(`${index}.nbnn`, { shard: { index, count: 3 } })),
    );
    const cluster = await newCluster(...parts.map(([, path]) => path));
    const remote = cluster.own(await connectModel({ ...cluster.options, model: parts[1][1] }));
    const asked = [...images, shapes.train[5].image];
    const [merged, whole] = [await remote.predict(asked), await model.predict(asked)];
    expect(merged.map(({ label, inTraining }) => [label, inTraining])).to.eql(
      whole.map(({ label, inTraining }) => [label, inTraining]),
    );
    merged.forEach(({ scores }, at) =>
      expect(scores[0].score).to.be.closeTo(whole[at].scores[0].score, 1e-6 * scores[0].score),
    );

    const [, stranger] = await saved('stranger.nbnn', { step: 7, shard: { index: 2, count: 3 } });
    const mixed = await newCluster(parts[0][1], parts[1][1], stranger);
    await expectFailure(connectModel(mixed.impatient), 'CLUSTER_MISMATCH', stranger);
  });

  it('names each unusable image by its path, and goes on', async () => {
    const [broken, missing] = [
      join(shapes.folder, 'broken$&.jpg'),
      join(shapes.folder, 'gone.jpg'),
    ];
    writeFileSync(broken, 'no image');
    const cluster = await newCluster(file);
    const remote = cluster.own(await connectModel(cluster.options));
    const results = await remote.predict([broken, missing, (() => 0) as any, images[0]]);
    expect(results.map(({ error }) => error?.code)).to.eql([
      'UNREADABLE_IMAGE',
      'FILE_NOT_FOUND',
      'INVALID_ARGUMENT',
      undefined,
    ]);
    expect(results[0].error!.message).to.include(broken);
    expect(results[1].error!.message).to.include(missing);
  });

  it('reads paths only inside the folders that it was started with', async () => {
    const inside = join(shapes.folder, 'tra');
    mkdirSync(inside);
    writeFileSync(join(inside, 'a.jpg'), readFileSync(images[0]));
    symlinkSync(images[0], join(inside, 'link.jpg'));
    const cluster = await newCluster();
    await cluster.start(file, { folders: [inside] });
    const remote = cluster.own(await connectModel({ ...cluster.options, sendPaths: true }));
    const [copy, link] = await remote.predict([join(inside, 'a.jpg'), join(inside, 'link.jpg')]);
    expect([copy]).to.eql(await model.predict([images[0]]));
    expect(link.error!.message).to.include("links out of the worker's folders");
    for (const outside of [shapes.train[0].image, `${inside}/../test/star/1.jpg`]) {
      await expectFailure(remote.predict([outside]), 'CLUSTER_MISMATCH', '--folder');
    }
  });

  it('refuses workers with another model, whenever they join', async () => {
    const [, other] = await saved('other.nbnn', { step: 8 });
    const cluster = await newCluster();
    await expectFailure(connectModel(cluster.impatient), 'CLUSTER_UNAVAILABLE', 'No worker');
    const first = await cluster.start(file);
    await expectFailure(
      connectModel({ ...cluster.options, model: other }),
      'CLUSTER_MISMATCH',
      file,
      other,
    );
    await expectFailure(connectIndex(cluster.options), 'CLUSTER_MISMATCH', file);
    const remote = cluster.own(await connectModel(cluster.options));
    await cluster.start(other);
    await expectFailure(connectModel(cluster.impatient), 'CLUSTER_MISMATCH', file, other);
    await first.close();
    await expectFailure(remote.predict(images), 'CLUSTER_MISMATCH', other);
  });
});
