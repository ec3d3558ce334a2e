// Runs one program on hnswlib-node and on nbnn/hnswlib, then opens hnswlib-node's file with nbnn.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import before from 'hnswlib-node';
import after from 'nbnn/hnswlib';

const DIMENSIONS = 128;
const COUNT = 30_000;

/** Points on a curved surface of six dimensions. */
function pointAt(n) {
  const place = [2, 3, 5, 7, 11, 13].map((prime) => (n * Math.sqrt(prime)) % 1);
  return Array.from({ length: DIMENSIONS }, (_, i) =>
    Math.sin(i + 3 * place[i % 6] - place[i % 5]),
  );
}

const points = Array.from({ length: COUNT }, (_, n) => pointAt(n));
const query = pointAt(0.5);

function program(name, { HierarchicalNSW }) {
  const start = performance.now();
  const index = new HierarchicalNSW('l2', DIMENSIONS);
  index.initIndex(COUNT);
  points.forEach((point, label) => index.addPoint(point, label));
  index.setEf(50);
  const { neighbors } = index.searchKnn(query, 5);
  console.log(`${name}: ${neighbors.join(' ')} in ${Math.round(performance.now() - start)} ms`);
  return index;
}

const old = program('hnswlib-node', before);
program('nbnn/hnswlib', after);

const folder = mkdtempSync(join(tmpdir(), 'from-hnswlib-'));
try {
  old.writeIndexSync(join(folder, 'old.dat'));
  const moved = new after.HierarchicalNSW('l2', DIMENSIONS);
  await moved.readIndex(join(folder, 'old.dat'));
  moved.setEf(50);
  console.log(`from its file: ${moved.searchKnn(query, 5).neighbors.join(' ')}`);
  // Reading hnswlib-node's file indexes its points anew. This one opens with no such work.
  await moved.writeIndex(join(folder, 'new.nbnn'));
} finally {
  rmSync(folder, { recursive: true });
}
