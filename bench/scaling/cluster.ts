import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { isDeepStrictEqual } from 'node:util';
import { quantile } from '../../lib/bench/clock';
import { readVectorFile } from '../../lib/bench/files';
import { loadModel, train } from '../../lib/classify';
import { connectIndex, connectModel, splitIndex } from '../../lib/cluster';
import { timed } from '../../lib/core/timed';
import { evaluate } from '../../lib/evaluate';
import { percent } from '../../lib/evaluate/wording';
import { type BatchResult, VectorIndex } from '../../lib/search';
import { kill } from '../../test/cluster/redis-server';
import { dataFolder } from '../cache';
import { publish } from '../figures';
import { caltech, caltechModel, NBNN, Testbed } from './common';

const QUERIES = 1000;
const TIMED_IMAGES = 384;
const REPEATS = 3;

export function shardedSearch(): Promise<void> {
  return Testbed.run(async (testbed) => {
    for (const [file, dtype, metric] of [
      ['sift10k.bvecs', 'uint8', 'l2'],
      ['bge1024.fvecs', 'float32', 'cosine'],
    ] as const) {
      const { values, dimensions } = (await readVectorFile(dataFolder(`vectors/${file}`))).base;
      using whole = new VectorIndex({ dimensions, dtype, metric, type: 'flat' });
      await whole.add(values.subarray(QUERIES * dimensions));
      const paths = [1, 2, 3].map((shard) => join(testbed.folder, `${shard}-${file}.nbnn`));
      await splitIndex(whole, paths);
      for (const path of paths) await testbed.worker(path, file);
      const remote = await connectIndex({ redis: testbed.redis.url, name: file });
      const queries = values.subarray(0, QUERIES * dimensions);
      const plain = ({ ids, distances }: BatchResult): unknown => [[...ids], [...distances]];
      const same = isDeepStrictEqual(
        plain(await remote.searchBatch(queries, 10)),
        plain(await whole.searchBatch(queries, 10)),
      );
      await remote.dispose();
      console.log(
        `Exact search of ${file} on 3 shards, ${QUERIES} queries: ${same ? 'the same' : 'OTHER'} ids and distances`,
      );
    }
  });
}

export function shardedAccuracy(): Promise<void> {
  return Testbed.run(async (testbed) => {
    const split = await caltech();
    using whole = await loadModel(await caltechModel());
    for (const index of [0, 1]) {
      const path = join(testbed.folder, `${index}.nbnn`);
      using shard = await train(split.train, { ...whole.settings, shard: { index, count: 2 } });
      await shard.save(path);
      await testbed.worker(path, 'shards');
    }
    const remote = await connectModel({ redis: testbed.redis.url, name: 'shards' });
    const sharded = await evaluate(remote, split.test).finally(() => remote.dispose());
    const { accuracy } = await evaluate(whole, split.test);
    publish({
      page: 'benchmarks-images',
      title: 'Shards',
      command: 'npm run bench:scaling -- sharded-accuracy',
      method: `The accuracy of \`local-nbnn\` on the first draw of Caltech-101 with 15 training images a class.`,
      results: [
        `${percent(accuracy)} as one model, and ${percent(sharded.accuracy)} on two shards.`,
      ],
    });
  });
}

export function twoWorkers(): Promise<void> {
  return Testbed.run(async (testbed) => {
    const images = (await caltech()).test
      .filter((_, at) => at % 3 === 0)
      .slice(0, TIMED_IMAGES)
      .map(({ image }) => image);
    const model = await caltechModel();
    await Promise.all([
      testbed.worker(model, 'one', 0),
      testbed.worker(model, 'two', 0),
      testbed.worker(model, 'two', 1),
    ]);
    const clusters = await Promise.all(
      ['one', 'two'].map((name) => connectModel({ redis: testbed.redis.url, name })),
    );
    const times: number[][] = [[], []];
    for (const cluster of clusters) await cluster.predict(images.slice(0, 64));
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      for (const [at, cluster] of clusters.entries())
        times[at].push((await timed(() => cluster.predict(images))).seconds);
    }
    await Promise.all(clusters.map((cluster) => cluster.dispose()));
    const [one, two] = times.map((seconds) => images.length / quantile(seconds, 0.5));
    publish({
      page: 'benchmarks-images',
      title: 'Workers',
      command: 'npm run bench:scaling -- two-workers',
      method: `The default model of Caltech-101 with 15 training images a class, and Redis on loopback. Each one-thread
      worker is pinned to a core, and Redis and the caller share the same two. The median of ${REPEATS} runs counts.`,
      results: [
        `${one.toFixed(0)} images a second with one worker, and ${two.toFixed(0)} with two: ${(two / one).toFixed(2)}×.`,
      ],
    });
  });
}

export function faults(): Promise<void> {
  return Testbed.run(async (testbed) => {
    const images = (await caltech()).test.slice(0, 400).map(({ image }) => image);
    const model = await caltechModel();
    const [doomed] = await Promise.all([
      testbed.worker(model, 'default'),
      testbed.worker(model, 'default'),
    ]);
    const args = [NBNN, 'predict', model, ...images, '--json', '--redis', testbed.redis.url];
    const caller = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    const exit = once(caller, 'exit');
    const reported: string[] = [];
    for await (const line of createInterface(caller.stdout)) {
      const { image, label } = JSON.parse(line);
      if (label !== null) reported.push(image);
      if (reported.length === 20) await kill(doomed);
      if (reported.length === 200) await testbed.redis.kill().then(() => testbed.redis.start());
    }
    const distinct = new Set(reported).size;
    console.log(
      `A worker and then Redis killed, ${images.length} images: ${images.length - distinct} lost, ${reported.length - distinct} twice, exit status ${(await exit)[0]}`,
    );
  });
}
