// Everything for which the addon relies on the operating system: threads, files, mappings and locks.
// Under Wine, Node cannot write to a pipe, so processes talk through files here.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { isMainThread, Worker, workerData } = require('node:worker_threads');
const { VectorIndex } = require('nbnn');

const DIMENSIONS = 64;
const COUNT = 3000;
const OPTIONS = { dimensions: DIMENSIONS, threads: 2 };

function vectorOf(id) {
  let state = id + 1;
  return Float32Array.from({ length: DIMENSIONS }, (_, i) => {
    state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 1;
    return state / 2 ** 31 / (1 + i);
  });
}

const range = (count, first = 0) => Array.from({ length: count }, (_, i) => first + i);
const add = (index, ids) => index.add(ids.map(vectorOf), ids);

async function filled(options) {
  const index = new VectorIndex({ ...OPTIONS, ...options });
  await add(index, range(COUNT));
  return index;
}

function assertHolds(index, ids) {
  for (const id of ids) assert.deepEqual(index.get(id), vectorOf(id));
  assert.equal(index.search(vectorOf(ids.at(-1)), 1).ids[0], ids.at(-1));
}

function nearestByBruteForce(stored, query) {
  const distances = stored.map((vector) =>
    vector.reduce((sum, x, i) => sum + (x - query[i]) ** 2, 0),
  );
  return range(stored.length)
    .sort((a, b) => distances[a] - distances[b])
    .slice(0, 10);
}

// Notes the size of the index in a file whenever a write has resolved.
async function writeUntilKilled(folder, notes) {
  const index = await VectorIndex.open(folder, OPTIONS);
  for (let round = 1; ; round++) {
    await add(index, range(400, index.size));
    fs.appendFileSync(notes, `${index.size}\n`);
    if (round % 2 === 0) await index.compact();
  }
}

const CHECKS = {
  // This comes first: while no other thread uses the addon, the worker's end unloads it.
  async 'a worker thread that is terminated lets go of its folder'(root) {
    const [folder, notes] = [join(root, 'folder'), join(root, 'notes')];
    const worker = new Worker(__filename, { workerData: [folder, notes] });
    while (!fs.existsSync(notes)) await sleep(5);
    await worker.terminate();
    const index = await VectorIndex.open(folder);
    assertHolds(index, range(400));
    await index.close();
  },

  async 'each index type finds what brute force finds'() {
    const stored = range(COUNT).map(vectorOf);
    const queries = range(20, COUNT).map(vectorOf);
    const truth = queries.map((query) => nearestByBruteForce(stored, query));
    for (const type of ['flat', 'ivf', 'kdforest', 'graph']) {
      const index = await filled({ type });
      assert.equal(index.stats().type, type);
      const { ids } = await index.searchBatch(queries, 10);
      const hits = Array.from(ids).filter((id, i) => truth[Math.floor(i / 10)].includes(id));
      assert.ok(hits.length >= (type === 'flat' ? 200 : 180), `${type}: ${hits.length} of 200`);
    }
  },

  async 'files are saved, replaced, loaded and mapped under any name'(root) {
    const deep = join(root, ...range(6).map(() => 'a long name '.repeat(4) + 'é'));
    fs.mkdirSync(deep, { recursive: true });
    const index = await filled();
    for (const path of [join(root, 'Ærø café 索引 🌷.nbnn'), join(deep, 'index'), 'relative é']) {
      await new VectorIndex(OPTIONS).save(path);
      await index.save(path);
      assert.ok(fs.readFileSync(path).equals(index.toBuffer()));
      for (const mmap of [false, true]) {
        const loaded = await VectorIndex.load(path, { mmap });
        assertHolds(loaded, range(COUNT));
        loaded.dispose();
      }
      fs.rmSync(path);
    }
    for (const round of range(2)) {
      const index = await VectorIndex.open(join(deep, 'new', 'folder'), OPTIONS);
      await add(index, [round]);
      await index.compact();
      assertHolds(index, range(round + 1));
      await index.close();
    }
  },

  async 'errors name the cause and the path'(root) {
    const missing = join(root, 'où', 'index');
    await assert.rejects(VectorIndex.load(missing), { code: 'FILE_NOT_FOUND', message: /où/ });
    await assert.rejects(VectorIndex.open(missing), { code: 'FILE_NOT_FOUND', message: /où/ });
    await assert.rejects(new VectorIndex(OPTIONS).save(missing), { code: 'FILE_NOT_FOUND' });
    await assert.rejects(new VectorIndex(OPTIONS).save(root), { code: 'IO_ERROR' });
    const bytes = (await filled()).toBuffer();
    bytes[bytes.length >> 1] ^= 1;
    fs.writeFileSync(join(root, 'damaged'), bytes);
    await assert.rejects(VectorIndex.load(join(root, 'damaged')), { code: 'DAMAGED_FILE' });
  },

  async 'a save over a mapped file loses nothing'(root) {
    const path = join(root, 'index');
    await (await filled()).save(path);
    const mapped = await VectorIndex.load(path, { mmap: true });
    const refusal = await new VectorIndex(OPTIONS).save(path).catch((error) => error);
    if (refusal) assert.deepEqual([process.platform, refusal.code], ['win32', 'IO_ERROR']);
    assertHolds(mapped, range(COUNT));
    assert.equal((await VectorIndex.load(path)).size, refusal ? COUNT : 0);
    assert.deepEqual(fs.readdirSync(root), ['index']);
    mapped.dispose();
  },

  async 'a folder has one writer, keeps a reader whole, and gives up removed vectors'(root) {
    const folder = join(root, 'données');
    const isOnDisk = (id) =>
      fs
        .readdirSync(folder)
        .some((name) =>
          fs.readFileSync(join(folder, name)).includes(Buffer.from(vectorOf(id).buffer)),
        );
    const writer = await VectorIndex.open(folder, OPTIONS);
    await assert.rejects(VectorIndex.open(folder), { code: 'LOCKED' });
    await add(writer, range(COUNT));
    await writer.compact();
    assert.ok(isOnDisk(0));
    const reader = await VectorIndex.open(folder, { readOnly: true });
    await writer.remove(range(100));
    await writer.compact();
    assertHolds(reader, range(COUNT));
    await reader.refresh();
    assert.equal(reader.size, COUNT - 100);
    await Promise.all([reader.close(), writer.close()]);
    assert.ok(!isOnDisk(0) && isOnDisk(100));
    await (await VectorIndex.open(folder)).close();
  },

  async 'a killed writer loses no write and leaves no lock'(root) {
    const [folder, notes] = [join(root, 'tué'), join(root, 'notes')];
    for (const writes of [1, 6, 4]) {
      fs.writeFileSync(notes, '');
      const sizes = () => fs.readFileSync(notes, 'utf8').split('\n').slice(0, -1).map(Number);
      const child = spawn(process.execPath, [__filename, folder, notes], { stdio: 'inherit' });
      const exited = once(child, 'exit');
      let reader;
      try {
        while (sizes().length < writes) {
          assert.equal(child.exitCode, null);
          await sleep(5);
          const written = sizes().at(-1);
          if (!written) continue;
          reader ??= await VectorIndex.open(folder, { readOnly: true });
          await reader.refresh();
          assert.ok(reader.size >= written);
        }
        await assert.rejects(VectorIndex.open(folder), { code: 'LOCKED' });
        assert.equal(child.exitCode, null);
      } finally {
        child.kill('SIGKILL');
        await Promise.all([exited, reader?.close()]);
      }
      const index = await VectorIndex.open(folder);
      assert.ok(index.size >= sizes().at(-1));
      assertHolds(index, range(index.size));
      await index.close();
    }
  },
};

async function main() {
  const home = fs.mkdtempSync(join(__dirname, 'system '));
  process.chdir(home);
  for (const [name, check] of Object.entries(CHECKS)) {
    await check(fs.mkdtempSync(join(home, 'check ')));
    console.log(`ok: ${name}`);
  }
  console.log('all passed');
}

if (!isMainThread) writeUntilKilled(...workerData);
else if (process.argv.length > 2) writeUntilKilled(...process.argv.slice(2));
else main();
