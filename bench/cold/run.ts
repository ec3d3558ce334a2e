// A mapped index that is far larger than the memory it may use. NBNN_CGROUP names a control group
// with a memory cap, which this process may join.
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { collectGarbage } from '../../lib/bench/clock';
import { rounded } from '../../lib/bench/columns';
import { type Rows, rowOf } from '../../lib/bench/rows';
import { VectorIndex } from '../../lib/search';
import { publish } from '../figures';
import { builtIndex } from '../search/indexes';
import { loadSet } from '../sets';

const K = 10;
const ROUNDS = [100, 1000, 3000, 6000];

function bytesRead(): number {
  return Number(/^read_bytes: (\d+)/m.exec(readFileSync('/proc/self/io', 'utf8'))![1]);
}

function searchRounds(index: VectorIndex<number>, queries: Rows, ids: Int32Array): string[][] {
  return ROUNDS.map((end, round) => {
    const first = ROUNDS[round - 1] ?? 0;
    const [start, read] = [performance.now(), bytesRead()];
    for (let i = first; i < end; i++) ids.set(index.search(rowOf(queries, i), K).ids, K * i);
    const each = [1e3 * (performance.now() - start), (bytesRead() - read) / 1e3];
    return [`${first + 1} to ${end}`, ...each.map((total) => rounded(total / (end - first)))];
  });
}

async function main(group: string | undefined): Promise<void> {
  if (!group) return console.log('Skipped: set NBNN_CGROUP to a control group with a memory cap.');
  const set = await loadSet('mpnet');
  const { indexFile } = (await builtIndex(set, 'graph', {})).job;
  execFileSync('dd', [`if=${indexFile}`, 'iflag=nocache', 'count=0', 'status=none']);
  await collectGarbage();
  writeFileSync(join(group, 'cgroup.procs'), `${process.pid}`);
  const capFile = ['memory.max', 'memory.limit_in_bytes']
    .map((name) => join(group, name))
    .find((path) => statSync(path, { throwIfNoEntry: false }))!;

  using index = await VectorIndex.load<number>(indexFile, { mmap: true });
  const ids = new Int32Array(K * ROUNDS.at(-1)!);
  const rows = searchRounds(index, set.queries, ids);
  const [file, cap] = [statSync(indexFile).size, Number(readFileSync(capFile, 'utf8'))].map(
    (bytes) => rounded(bytes / 1e6),
  );
  publish({
    page: 'benchmarks',
    title: 'A cold file under a memory cap',
    command: 'NBNN_CGROUP=<folder of a control group> npm run bench -- cold',
    method: `A \`graph\` of \`mpnet\` with default settings, mapped from a file of ${file} MB that is not in the page cache. From then on the
      process may take ${cap} MB, page cache included. The codes and links stay resident, and each query reads the few
      vectors that it re-ranks. The recall is ${set.scorer.recall(ids, K).toFixed(3)}.`,
    results: [[['Queries', 'µs each', 'kB read from the disk for each'], ...rows]],
  });
}

void main(process.env.NBNN_CGROUP);
