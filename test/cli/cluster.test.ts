import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { train } from '../../lib/classify';
import { connectIndex } from '../../lib/cluster';
import { evaluate } from '../../lib/evaluate';
import { VectorIndex } from '../../lib/search';
import { useClusters } from '../cluster/clusters';
import { kill, untilPrinted } from '../cluster/redis-server';
import { NBNN, nbnn } from '../report/command';
import { QUICK, useShapes } from '../report/shapes';

describe('the cluster commands', () => {
  const newCluster = useClusters();
  const shapes = useShapes();

  it('evaluate on a worker, which then leaves on SIGTERM', async () => {
    const [file, test, report] = ['model.nbnn', 'test', 'r.html'].map((name) =>
      join(shapes.folder, name),
    );
    const model = await train(shapes.train, QUICK);
    await model.save(file);
    const cluster = await newCluster();
    const where = ['--redis', cluster.options.redis, '--name', cluster.options.name];
    const worker = spawn(process.execPath, [...NBNN, 'worker', file, ...where, '--folder', test]);
    cluster.own({ dispose: () => kill(worker) });
    await untilPrinted(worker, /^Ready/);

    const { stdout, stderr } = await nbnn(
      'evaluate',
      file,
      test,
      ...where,
      '--send-paths',
      '--json',
      '--report',
      report,
    );
    expect(JSON.parse(stdout).accuracy, stderr).to.equal(
      (await evaluate(model, shapes.test)).accuracy,
    );
    expect(existsSync(report)).to.equal(true);
    await kill(worker, 'SIGTERM');
    expect(worker.exitCode).to.equal(0);
  });

  it('split an index into shards that workers serve', async () => {
    const whole = new VectorIndex({ dimensions: 1 });
    await whole.add([5, 1, 4, 2, 3]);
    await whole.save(join(shapes.folder, 'index.nbnn'));
    const { stdout } = await nbnn('shard', join(shapes.folder, 'index.nbnn'), '--shards', '2');
    const cluster = await newCluster(...stdout.trim().split('\n'));
    const remote = cluster.own(await connectIndex(cluster.options));
    expect(await remote.search([0], 3)).to.eql({ ids: [1, 3, 4], distances: [1, 4, 9] });
  });
});
