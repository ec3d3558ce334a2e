import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer } from 'node:tls';
import { inspect } from 'node:util';
import { runInNewContext } from 'node:vm';
import { expect } from 'chai';
import { Redis } from 'ioredis';
import { connectIndex, startWorker } from '../../lib/cluster';
import { parseAddress } from '../../lib/cluster/address';
import { decode, encode } from '../../lib/cluster/encoding';
import { VectorIndex } from '../../lib/search';
import { scratchFiles } from '../adapters/hnswlib/helpers';
import { expectFailure } from '../images/helpers';
import { nbnn } from '../report/command';
import { useClusters } from './clusters';
import { freePort, kill, RedisServer, untilPrinted } from './redis-server';

async function until(condition: () => unknown) {
  while (!(await condition())) await sleep(20);
}

describe('the address of Redis', () => {
  it('means what it says', () => {
    expect(parseAddress(' REDISS://me:p%25w%2F@cache.test:7000/9?family=6\n')).to.deep.equal({
      host: 'cache.test',
      port: 7000,
      db: 9,
      family: 6,
      username: 'me',
      password: 'p%w/',
      tls: { servername: 'cache.test' },
    });
    expect(parseAddress('redis://[::1]')).to.include({ host: '::1', port: 6379, tls: undefined });
  });

  it('is refused otherwise, in words that hold no part of it', () => {
    const passwords = ['secret%', '12/secret', '12?secret', '12#secret', 'secret/x'];
    const ends = ['/x', '/-1', '/1/2', '?db=2', '?tls=true', ':0'];
    for (const address of [
      ...passwords.map((password) => `redis://me:${password}@localhost`),
      ...ends.map((end) => `redis://:secret@localhost${end}`),
      'http://:secret@localhost',
      'secret@localhost:6379',
    ]) {
      expect(() => parseAddress(address), address).to.throw(/^Expected an address(?!.*secret)/);
    }
  });

  it('sends the name of a TLS server', async () => {
    const names: string[] = [];
    const server = createServer({
      SNICallback: (name, done) => done(new Error(`${names.push(name)}`)),
    }).listen(0, 'localhost');
    await once(server, 'listening');
    const redis = `REDISS://localhost:${(server.address() as AddressInfo).port}`;
    await expectFailure(connectIndex({ redis, timeout: 500 }), 'CLUSTER_UNAVAILABLE', 'localhost');
    server.close();
    expect(names).to.include('localhost');
  });
});

describe('what travels through Redis', () => {
  it("keeps its types, in bytes that are no runtime's own", () => {
    const value = {
      ...JSON.parse('{"__proto__": ["date", 1]}'),
      scalars: [undefined, null, Infinity, NaN, 'é\ud800', true, 0.1, new Date(5)],
      arrays: [Uint8Array.of(1), Float64Array.of(1, 2, 3).subarray(1), Int32Array.of(-1)],
    };
    expect(decode(encode(value))).to.deep.equal(value);
    expect(decode(encode(runInNewContext('[Float32Array.of(1), new Date(5)]')))).to.deep.equal([
      Float32Array.of(1),
      new Date(5),
    ]);
    expect(encode([1]).toString()).to.equal('\x0c\0\0\0["list",[1]]');
    expect(() => encode({ a: /x/ })).to.throw('plain data');
  });
});

describe('a cluster and its Redis', () => {
  const newCluster = useClusters();
  const pathOf = scratchFiles();
  let file: string;
  before(async () => {
    const index = new VectorIndex({ dimensions: 1 });
    await index.add(Array.from({ length: 500 }, (_, i) => i));
    await index.save((file = pathOf('index.nbnn')));
  });

  async function inspected(...files: string[]) {
    const cluster = await newCluster(...files);
    const admin = new Redis(cluster.options.redis);
    cluster.own({ dispose: () => admin.disconnect() });
    const keys = () => admin.keys(`nbnn:${cluster.options.name}:*`);
    const lasting = async () => {
      const all = await keys();
      const lives = await Promise.all(all.map((key) => admin.pttl(key)));
      return all.filter((_, at) => lives[at] === -1);
    };
    return { ...cluster, admin, keys, lasting };
  }

  const UNFIT: [cause: string, flags: string, address?: (url: string) => string][] = [
    ['OOM', '--maxmemory 1'],
    ['Redis Cluster is not supported', '--cluster-enabled yes --cluster-port PORT'],
    ["'info'", '--user default on nopass ~* +@all -info'],
    ["'multi'", '--user default on nopass ~* +@all -multi'],
    ['DB index', '', (url) => `${url}/99`],
    ['WRONGPASS', '--requirepass other', (url) => ` ${url.replace('//', '//:secret@')}`],
  ];
  for (const [cause, flags, address = (url: string) => url] of UNFIT) {
    it(`ends a worker and a caller with the cause: ${cause}`, async () => {
      const words = flags.replace('PORT', `${await freePort()}`).split(' ');
      const server = new RedisServer(words.filter(Boolean));
      (await newCluster()).own({ dispose: () => server.remove() });
      await server.start();
      const redis = address(server.url);
      const [{ status, stderr }, error] = await Promise.all([
        nbnn('worker', file, '--redis', redis),
        startWorker(file, { redis }).catch((error) => error),
      ]);
      expect(status, stderr).to.equal(1);
      expect(stderr).to.contain(error.message);
      expect(error.message).to.match(new RegExp(cause === "'multi'" ? 'EXEC' : cause));
      expect(stderr + inspect(error, { depth: 9 })).not.to.contain('secret');
    });
  }

  it('has a worker rest while Redis refuses it, and go on afterwards', async () => {
    const { options, admin, start, own } = await inspected();
    const errors: Error[] = [];
    await start(file, { onError: (error) => errors.push(error) });
    const remote = own(await connectIndex(options));
    await admin.acl('SETUSER', 'default', '-@scripting');
    try {
      await until(() => errors.length > 0);
      await sleep(700);
    } finally {
      await admin.acl('SETUSER', 'default', '+@all');
    }
    expect(errors.length).to.be.below(20);
    expect((await remote.search([3], 1)).ids).to.deep.equal([3]);
  });

  it('keeps no result after a call, and nothing for good', async () => {
    const { options, admin, keys, lasting, start } = await inspected();
    const worker = await start(file);
    const remote = await connectIndex(options);
    for (let i = 0; i < 10; i++) await remote.searchBatch(new Float32Array(50), 500);
    await remote.dispose();
    await worker.close();
    const sizes = await Promise.all((await keys()).map((key) => admin.memory('USAGE', key)));
    expect(Math.max(...(sizes as number[]))).to.be.below(20_000);
    expect(await lasting()).to.deep.equal([]);
  });

  it('lets the jobs of a killed caller expire, and a later worker pass over them', async () => {
    const { options, admin, keys, lasting, start, own } = await inspected();
    const worker = await start(file);
    const program = `require('./lib/cluster').connectIndex(${JSON.stringify(options)}).then((index) => {
      console.log('connected');
      process.stdin.on('data', () => index.search([1], 1));
    })`;
    const caller = spawn(process.execPath, ['--require', 'tsx/cjs', '-e', program]);
    own({ dispose: () => kill(caller) });
    await untilPrinted(caller, /connected/);
    await worker.close();
    caller.stdin.write('search');
    const jobKeys = async () =>
      (await keys()).filter((key) => /shard-1:\w+-/.test(key) && !/stalled/.test(key));
    await until(async () => (await jobKeys()).length === 2 && (await lasting()).length === 0);
    await kill(caller);
    expect(await lasting()).to.deep.equal([]);

    await admin.del(await jobKeys());
    await start(file);
    expect((await own(await connectIndex(options)).search([3], 1)).ids).to.deep.equal([3]);
    await until(async () => (await jobKeys()).length === 0);
  });
});
