import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'chai';
import { type Prediction, train } from '../../lib/classify';
import { connectModel, type RemoteModel } from '../../lib/cluster';
import { expectFailure } from '../images/helpers';
import { NBNN } from '../report/command';
import { QUICK, useShapes } from '../report/shapes';
import { useClusters } from './clusters';
import { kill, untilPrinted } from './redis-server';

describe('a cluster under faults', () => {
  const newCluster = useClusters();
  const shapes = useShapes();
  let file: string;
  let images: string[];
  let expected: Prediction[];

  before(async () => {
    const model = await train(shapes.train, QUICK);
    await model.save((file = join(shapes.folder, 'model.nbnn')));
    images = Array.from({ length: 8 }, () => shapes.test.map(({ image }) => image)).flat();
    expected = await model.predict(images);
  });

  async function predictDespite(remote: RemoteModel, fault: () => Promise<unknown>) {
    const results: Prediction[] = [];
    for await (const result of remote.predictStream(images)) {
      if (results.push(result) === 10) await fault();
    }
    return results;
  }

  it('reports every image once when a worker is killed with a job in hand', async () => {
    const cluster = await newCluster();
    const { redis, name } = cluster.options;
    const doomed = spawn(process.execPath, [
      ...NBNN,
      'worker',
      file,
      '--redis',
      redis,
      '--name',
      name,
      '--timeout',
      '1',
    ]);
    cluster.own({ dispose: () => kill(doomed) });
    await untilPrinted(doomed, /^Ready/);
    const remote = cluster.own(await connectModel({ ...cluster.options, batchSize: 8 }));
    const replace = () => kill(doomed).then(() => cluster.start(file, { timeout: 1000 }));
    expect(await predictDespite(remote, replace)).to.eql(expected);
  });

  for (const fault of ['kill', 'remove'] as const) {
    const state = fault === 'kill' ? 'with its append-only file' : 'having lost its jobs';
    it(`reports every image once when Redis restarts ${state}`, async () => {
      const cluster = await newCluster();
      await cluster.start(file, { timeout: 1000 });
      const remote = cluster.own(await connectModel({ ...cluster.options, batchSize: 4 }));
      const restart = () => cluster.server[fault]().then(() => cluster.server.start());
      expect(await predictDespite(remote, restart)).to.eql(expected);
    });
  }

  it('fails when Redis stays away, and works again when it is back', async () => {
    const cluster = await newCluster();
    await cluster.start(file, { timeout: 1000 });
    const remote = cluster.own(
      await connectModel({ ...cluster.options, timeout: 1500, batchSize: 4 }),
    );
    await expectFailure(
      predictDespite(remote, () => cluster.server.kill()),
      'CLUSTER_UNAVAILABLE',
      'Cannot reach Redis',
    );
    await cluster.server.start();
    expect(await remote.predict(images.slice(0, 3))).to.eql(expected.slice(0, 3));
  });
});
