// Mixed operations from several worker threads, many in flight at once, checked against a plain
// model. Usage: npm run soak [-- operations]
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { Random } from '../../lib/core/random';
import { type Id, type StructureType, VectorIndex } from '../../lib/search';
import { STRUCTURE_TYPES } from '../../lib/search/internal';

const DIMENSIONS = 128;
const ID_RANGE = 4000;
const IN_FLIGHT = 64;
const SEARCHES_PER_ROUND = 192;
const K = 5;

interface Task {
  type: StructureType;
  seed: number;
  operations: number;
  folder: string;
}

type View = Pick<Map<Id, Uint8Array>, 'size' | 'get'>;

class Soak {
  readonly random: Random;
  readonly index: VectorIndex<Id>;
  /** As of the last finished write. */
  readonly model = new Map<Id, Uint8Array>();
  /** As of the last write that was called, and what each write of this round replaced in it. */
  readonly planned = new Map<Id, Uint8Array>();
  readonly replaced: [Id, Uint8Array | undefined][] = [];
  readonly recall = { hits: 0, wanted: 0 };

  constructor(readonly task: Task) {
    this.random = new Random(task.seed);
    const dtype = task.seed % 2 ? 'float32' : 'uint8';
    this.index = new VectorIndex({ dimensions: DIMENSIONS, type: task.type, dtype });
  }

  vector(): Uint8Array {
    const vector = new Uint8Array(DIMENSIONS);
    for (let d = 0; d < DIMENSIONS; d++) vector[d] = this.random.below(d < 6 ? 256 : 8);
    return vector;
  }

  id(): Id {
    const id = this.random.below(ID_RANGE);
    return this.task.seed < 2 ? id : `id ${id}`;
  }

  check(
    query: Uint8Array,
    ids: ArrayLike<Id>,
    distances: ArrayLike<number>,
    model: View = this.model,
  ): void {
    const distanceTo = (row: Uint8Array): number => {
      let sum = 0;
      for (let d = 0; d < DIMENSIONS; d++) sum += (row[d] - query[d]) * (row[d] - query[d]);
      return sum;
    };
    assert.equal(ids.length, Math.min(K, model.size));
    for (let i = 0; i < ids.length; i++) {
      assert.equal(distances[i], distanceTo(model.get(ids[i])!));
      assert.ok(i === 0 || (distances[i] >= distances[i - 1] && ids[i] !== ids[i - 1]));
    }
    if (model !== this.model || this.random.below(500) > 0) return;
    const truth = Float64Array.from(this.model.values(), distanceTo).sort();
    this.recall.wanted += ids.length;
    this.recall.hits += Array.from(distances).filter(
      (found) => found <= truth[ids.length - 1],
    ).length;
  }

  async saveAndCompare(): Promise<void> {
    const path = join(this.task.folder, this.task.type);
    const expected = new Map(this.planned);
    await this.index.save(path);
    const saved = await VectorIndex.load<Id>(path, { mmap: this.random.below(2) === 0 });
    assert.deepEqual(
      new Map(saved.ids().map((id) => [id, Uint8Array.from(saved.get(id)!)])),
      expected,
    );
    saved.dispose();
  }

  async promisedCall(): Promise<void> {
    const [choice, id, vector] = [this.random.next(), this.id(), this.vector()];
    if (choice < 0.8) this.replaced.push([id, this.planned.get(id)]);
    if (choice < 0.55) {
      this.planned.set(id, vector);
      await this.index.add(vector, [id]);
      this.model.set(id, vector);
    } else if (choice < 0.8) {
      const wasThere = this.planned.delete(id);
      assert.equal(await this.index.remove([id]), Number(wasThere));
      this.model.delete(id);
    } else {
      // A batch sees the writes that were called before it, and no later one.
      const [{ size }, writesBefore] = [this.planned, this.replaced.length];
      const { ids, distances } = await this.index.searchBatch(vector, K);
      const later = new Map(this.replaced.slice(writesBefore).reverse());
      this.check(vector, ids, distances, {
        size,
        get: (key) => (later.has(key) ? later : this.planned).get(key),
      });
    }
  }

  /** Returns the number of operations. */
  async round(withSave: boolean): Promise<number> {
    this.replaced.length = 0;
    const calls = Array.from({ length: IN_FLIGHT }, () => this.promisedCall());
    if (withSave) calls.push(this.saveAndCompare());
    for (let search = 0; search < SEARCHES_PER_ROUND; search++) {
      if (search % 16 === 0) await setImmediate();
      const query = this.vector();
      const { ids, distances } = this.index.search(query, K);
      this.check(query, ids, distances);
    }
    await Promise.all(calls);
    return calls.length + SEARCHES_PER_ROUND;
  }
}

/** Pauses after a tenth and at the end, so that the main thread can read the memory in use. */
async function work(task: Task): Promise<void> {
  const soak = new Soak(task);
  let [done, rounds] = [0, 0];
  for (const until of [task.operations / 10, task.operations]) {
    while (done < until) done += await soak.round(++rounds % 100 === 0);
    parentPort!.postMessage({
      type: task.type,
      done,
      recall: soak.recall.hits / soak.recall.wanted,
    });
    await once(parentPort!, 'message');
  }
}

async function main(total: number): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'nbnn-soak-'));
  const workers = STRUCTURE_TYPES.map((type, seed) => {
    const task: Task = { type, seed, folder, operations: total / STRUCTURE_TYPES.length };
    return new Worker(__filename, { workerData: task, execArgv: ['--require', 'tsx/cjs'] });
  });
  const megabytes: number[] = [];
  for (const stage of ['after a tenth', 'at the end']) {
    const reports = (await Promise.all(workers.map((worker) => once(worker, 'message')))).flat();
    megabytes.push(process.memoryUsage.rss() / 1e6);
    console.log(stage, `${megabytes.at(-1)!.toFixed(0)} MB`, reports);
    for (const worker of workers) worker.postMessage('go on');
  }
  console.log(`memory ratio ${(megabytes[1] / megabytes[0]).toFixed(3)}`);
  rmSync(folder, { recursive: true });
}

void (isMainThread ? main(Number(process.argv[2] ?? 1e7)) : work(workerData as Task));
