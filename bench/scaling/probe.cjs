// Opens an index and answers queries: `probe.cjs <index> <mapped|loaded> <queries> <count>`.
// It sends its parent the time to the first result, and lives on until the parent lets go.
const { readFileSync } = require('node:fs');
const { simdLevel, VectorIndex } = require('../../dist');

async function probe(path, mode, queriesPath, count) {
  const queries = new Float32Array(new Uint8Array(readFileSync(queriesPath)).buffer);
  simdLevel(); // Loading the addon is no part of opening an index.
  const start = performance.now();
  const index = await VectorIndex.load(path, { mmap: mode === 'mapped', threads: 1 });
  const { dimensions } = index;
  const search = (row) =>
    index.search(queries.subarray(row * dimensions, (row + 1) * dimensions), 10);
  search(0);
  const milliseconds = performance.now() - start;
  for (let row = 1; row < Number(count); row++) search(row);
  process.send(milliseconds);
  process.on('disconnect', () => index.dispose());
}

probe(...process.argv.slice(2));
