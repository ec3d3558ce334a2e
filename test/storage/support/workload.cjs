// An endless run of writes, each of which follows from its number alone. It is plain JavaScript so
// that the processes which the tests kill start quickly.
const DIMENSIONS = 256;
const IDS = 700;
const OPTIONS = { dimensions: DIMENSIONS, type: 'ivf', checks: 100, threads: 2 };

function hash(a, b) {
  const mixed = Math.imul(a ^ (a >>> 15), 0x2c1b3c6d) + Math.imul(b + 1, 0x297a2d39);
  const again = Math.imul(mixed ^ (mixed >>> 13), 0x85ebca6b);
  return (again ^ (again >>> 16)) >>> 0;
}

function vectorOf(step, row) {
  const seed = hash(step, row);
  const vector = new Float32Array(DIMENSIONS);
  for (let d = 0; d < DIMENSIONS; d++) vector[d] = hash(seed, d) / 2 ** 32;
  return vector;
}

const idOf = (step, row) => `id ${(hash(step, 1) + 3 * row) % IDS}`;

/** Every step leaves its number in some metadata, so the largest says how far a folder got. */
function stepOf(step) {
  if (step % 5 === 4) return { edit: idOf(step - 1, 0), metadata: { step, edited: true } };
  const kind = hash(step, 0) % 100;
  const ids = Array.from({ length: kind < 8 ? 300 : 1 + (kind % 4) }, (_, row) => idOf(step, row));
  return {
    remove: kind % 3 === 0 ? [idOf(step + 7, 0), idOf(step - 2, 0)] : [],
    group: kind > 90 ? kind % 7 : undefined,
    ids,
    metadata: ids.map((_, row) => ({ step, row, group: hash(step, row) % 7 })),
  };
}

function write(index, step) {
  const { edit, remove, group, ids, metadata } = stepOf(step);
  if (edit) return index.setMetadata(edit, metadata);
  return index.write({
    remove,
    removeWhere: group === undefined ? undefined : { group },
    add: { vectors: ids.map((_, row) => vectorOf(step, row)), ids, metadata },
  });
}

/** Several writes at a time, among compactions and restarts. `report` is told how many are done. */
async function run(VectorIndex, folder, first, end, report) {
  let index = await VectorIndex.open(folder, OPTIONS);
  let [compacting, done] = [undefined, first];
  const note = (count) => report((done = Math.max(done, count)));
  for (let step = first; step < end;) {
    const event = hash(step, 2) % 24;
    const steps = Array.from({ length: 1 + (event % 3) }, () => step++);
    await Promise.all(steps.map((each) => write(index, each).then(() => note(each + 1))));
    if (event < 2) compacting = Promise.all([compacting, index.compact()]);
    if (event === 2) {
      await index.close();
      index = await VectorIndex.open(folder);
    }
  }
  await compacting;
  await index.close();
}

module.exports = { OPTIONS, run, stepOf, vectorOf, write };
