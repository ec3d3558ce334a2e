// Both jobs, as a test that Jest and Vitest can each run. Jest gives it a realm of its own.
const { mkdtempSync, readFileSync } = require('node:fs');

module.exports = ({ test, expect }, { loadImageFolder, loadModel, train, VectorIndex }) => {
  test('searches, saves and loads', async () => {
    const index = new VectorIndex({ dimensions: 2 });
    await index.add(Float32Array.of(0, 0, 3, 4), ['origin', 'far']);
    await index.save('hosted.nbnn');
    const loaded = await VectorIndex.load('hosted.nbnn');
    expect(loaded.search([3, 3], 1).ids).toEqual(['far']);
    expect((await loaded.searchBatch([loaded.get('origin')], 1)).ids).toEqual(['origin']);
    await expect(VectorIndex.load('none.nbnn')).rejects.toMatchObject({ code: 'FILE_NOT_FOUND' });
  });

  test('filters by metadata, in a folder', async () => {
    const index = await VectorIndex.open(mkdtempSync('hosted-'), { dimensions: 1 });
    const metadata = [{ at: new Date(1), tags: ['a'] }, structuredClone({ at: new Date(9) })];
    await index.add([0, 1], undefined, { metadata });
    const found = index.search([1], 2, { where: { at: { $lt: new Date(5) } }, metadata: true });
    expect(found.metadata).toEqual([metadata[0]]);
    await index.close();
  });

  test('searches the bytes of a Buffer', async () => {
    const index = new VectorIndex({ dimensions: 2, dtype: 'uint8' });
    await index.add(Buffer.from([0, 0, 3, 4]));
    expect(index.search(Buffer.from([3, 3]), 1).ids).toEqual([1]);
  });

  for (const method of ['local-nbnn', 'bow-svm']) {
    test(`classifies paths and Buffers by ${method}`, async () => {
      await (await train(await loadImageFolder('photos/train'), { method })).save('hosted.model');
      const images = ['photos/test/upright/0.pgm', readFileSync('photos/test/level/0.pgm')];
      const predictions = await (await loadModel('hosted.model')).predict(images);
      expect(predictions.map(({ label }) => label)).toEqual(['upright', 'level']);
    }, 60_000);
  }
};
