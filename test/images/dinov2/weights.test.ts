import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect } from 'chai';
import { readWeights } from '../../../lib/images/dinov2/weights';
import { refused } from '../../classify/helpers';
import { useFolder } from '../../search/support/process';

const FILE = Buffer.from(Uint8Array.from({ length: 2_500_000 }, (_, i) => (i * i) % 251));
const FLIPPED = Buffer.from(FILE).fill(7, 1000, 1001);
const RELEASE = {
  repository: 'maker/network',
  revision: 'abc',
  bytes: FILE.length,
  sha256: createHash('sha256').update(FILE).digest('hex'),
};

describe('the weights of a network', () => {
  const path = useFolder();
  const cached = () => path('cache/maker/network/model.safetensors');
  const kept = () => readdirSync(path('cache/maker/network'));
  const environment = process.env;
  let hub: Server;
  let requests: string[];
  let answer: (response: ServerResponse) => void;

  beforeEach(async () => {
    requests = [];
    answer = (response) => response.end(FILE);
    hub = createServer((request, response) => {
      requests.push(request.url!);
      answer(response);
    });
    await once(hub.listen(0, '127.0.0.1'), 'listening');
    const HF_ENDPOINT = `http://127.0.0.1:${(hub.address() as AddressInfo).port}/`;
    process.env = { ...environment, HF_ENDPOINT, NBNN_CACHE: path('cache'), NBNN_DINOV2: '' };
  });

  afterEach(() => {
    process.env = environment;
    hub.close().closeAllConnections();
  });

  it('are fetched once, with progress in megabytes', async () => {
    const seen = new Set<string>();
    const progress = (_: string, done: number, total?: number) => seen.add(`${done}/${total}`);
    expect(FILE.equals(await readWeights(RELEASE, { progress }))).to.equal(true);
    expect(FILE.equals(await readWeights(RELEASE, {}))).to.equal(true);
    expect([...seen]).to.eql(['0/3', '1/3', '2/3', '3/3']);
    expect(requests).to.eql(['/maker/network/resolve/abc/model.safetensors']);
  });

  const BROKEN: [string, typeof answer, RegExp][] = [
    ['has one wrong byte', (response) => response.end(FLIPPED), /checksum/],
    ['is a login page', (response) => response.end('<html>'), /checksum/],
    ['is too long', (response) => response.end(Buffer.concat([FILE, FILE])), /longer/],
    ['is refused', (response) => response.writeHead(503).end(), /503/],
    ['is cut off', (response) => response.write('a', () => response.destroy()), /closed/],
  ];
  for (const [fault, broken, reason] of BROKEN) {
    it(`are not kept if the download ${fault}, and the next try works`, async () => {
      answer = broken;
      await refused(readWeights(RELEASE, {}), 'DOWNLOAD_FAILED', reason);
      expect(kept()).to.eql([]);
      answer = (response) => response.end(FILE);
      expect(FILE.equals(await readWeights(RELEASE, {}))).to.equal(true);
    });
  }

  it('say what to do without a network', async () => {
    await once(hub.close(), 'close');
    const advice = /ECONNREFUSED.*save https:\/\/huggingface.co\/maker\/network\/.*NBNN_DINOV2/;
    await refused(readWeights(RELEASE, {}), 'DOWNLOAD_FAILED', advice);
  });

  it('stop downloading on a signal', async () => {
    const controller = new AbortController();
    answer = (response) => response.write('a', () => controller.abort());
    await refused(readWeights(RELEASE, { signal: controller.signal }), 'ABORTED');
    expect(kept()).to.eql([]);
  });

  it('are fetched again if the cache is damaged', async () => {
    await readWeights(RELEASE, {});
    writeFileSync(cached(), FLIPPED);
    expect(FILE.equals(await readWeights(RELEASE, {}))).to.equal(true);
    expect(FILE.equals(readFileSync(cached()))).to.equal(true);
  });

  it('name the variable to set if the cache cannot be made', async () => {
    writeFileSync(path('cache'), '');
    await refused(readWeights(RELEASE, {}), 'IO_ERROR', /NBNN_CACHE/);
  });

  it("come from the user's folder, which is checked too", async () => {
    mkdirSync((process.env.NBNN_DINOV2 = path('own')));
    await refused(readWeights(RELEASE, {}), 'FILE_NOT_FOUND', /NBNN_DINOV2/);
    writeFileSync(path('own/model.safetensors'), FLIPPED);
    await refused(readWeights(RELEASE, {}), 'DAMAGED_FILE', /other weights/);
    writeFileSync(path('own/model.safetensors'), FILE);
    expect(FILE.equals(await readWeights(RELEASE, {}))).to.equal(true);
    expect(requests).to.eql([]);
  });
});
