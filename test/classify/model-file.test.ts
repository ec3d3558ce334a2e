import { readFile, writeFile } from 'node:fs/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { loadModel, train } from '../../lib/classify';
import { METHODS } from '../../lib/classify/methods';
import { NbnnError } from '../../lib/core/errors';
import { VectorIndex } from '../../lib/search';
import { decodeContainer, encodeContainer } from '../../lib/storage';
import { changes, QUICK, refused, scratchFolder, texture, textures } from './helpers';

const RUNS = Number(process.env.NBNN_FUZZ_RUNS ?? 500);

async function contentsOf(path: string) {
  const container = decodeContainer(await readFile(path), 'model');
  const sections = container.names().map((name) => [name, container.array(name, Uint8Array)]);
  container.dispose();
  return { meta: container.meta as any, sections: Object.fromEntries(sections) };
}

describe('model files', () => {
  const path = scratchFolder();
  const image = texture('rows', 9);

  it('say what is wrong with them', async () => {
    using model = await train(textures(2), QUICK);
    await model.save(path('model'));
    const bytes = await readFile(path('model'));
    const flipped = Buffer.from(bytes);
    flipped[100] ^= 1;
    const cases: [Uint8Array | string, string, RegExp][] = [
      [bytes.subarray(0, bytes.length >> 1), 'DAMAGED_FILE', /truncated/],
      [flipped, 'DAMAGED_FILE', /checksum/],
      ['image,label\n', 'WRONG_FORMAT', /not an nbnn file/],
      [new VectorIndex({ dimensions: 2 }).toBuffer(), 'WRONG_FORMAT', /vector index/],
    ];
    for (const [content, code, message] of cases) {
      await writeFile(path('bad'), content);
      for (const mmap of [false, true])
        await refused(loadModel(path('bad'), { mmap }), code, message);
    }
    await refused(loadModel(path('absent')), 'FILE_NOT_FOUND', /absent/);
    await refused(
      loadModel(path('model'), { features: changes }),
      'FEATURES_MISMATCH',
      /dense SIFT/,
    );
    await refused(model.save(path('no', 'folder')), 'FILE_NOT_FOUND', /folder/);
  });

  it('that lack a query-time setting use its default', async () => {
    using model = await train(textures(2), { ...QUICK, method: 'spm-knn' });
    await model.save(path('model'));
    const { meta, sections } = await contentsOf(path('model'));
    delete meta.settings.knnK;
    await writeFile(path('lacking'), encodeContainer('model', { meta, sections }));
    using loaded = await loadModel(path('lacking'));
    expect(loaded.settings).to.deep.equal(model.settings);
    expect(await loaded.predict([image])).to.deep.equal(await model.predict([image]));
  });

  it('with right checksums and wrong content give an error or a usable model', async function () {
    this.timeout(0);
    const originals: { meta: unknown; sections: Record<string, Uint8Array>; own: boolean }[] = [];
    for (const { name: method, takesFeatures } of METHODS) {
      for (const own of takesFeatures ? [false, true] : [false]) {
        using model = await train(textures(2), {
          ...QUICK,
          step: 8,
          words: 3,
          method,
          features: own ? changes : undefined,
        });
        await model.save(path('seed'));
        originals.push({ ...(await contentsOf(path('seed'))), own });
      }
    }

    const oddValue = fc.oneof(
      fc.constantFrom(
        undefined,
        null,
        -1,
        0,
        1,
        2,
        0.5,
        255,
        65_536,
        2 ** 32,
        1e300,
        '',
        'nbnn',
        [],
        {},
        true,
      ),
      fc.jsonValue({ maxDepth: 1 }),
    );
    const change = fc.record({
      kind: fc.constantFrom('meta', 'meta', 'byte', 'word', 'cut'),
      where: fc.noBias(fc.nat()),
      offset: fc.noBias(fc.nat()),
      word: fc.oneof(fc.constantFrom(0, 1, 0xffff, 0x7f7fffff, 0x7fc00000, 0xffffffff), fc.nat()),
      value: oddValue,
    });
    const placesIn = (value: any): [any, string][] =>
      value instanceof Object
        ? Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])])
        : [];

    const property = fc.asyncProperty(
      fc.noBias(fc.nat(originals.length - 1)),
      fc.array(change, { minLength: 1, maxLength: 2 }),
      fc.boolean(),
      async (which, edits, mmap) => {
        const { meta, sections, own } = structuredClone(originals[which]);
        for (const { kind, where, offset, word, value } of edits) {
          const name = Object.keys(sections)[where % Object.keys(sections).length];
          const bytes = sections[name];
          if (kind === 'meta') {
            const places = placesIn(meta);
            const [holder, key] = places[where % places.length];
            holder[key] = structuredClone(value);
          } else if (kind === 'cut') sections[name] = bytes.slice(0, offset % (bytes.length + 1));
          else if (kind === 'byte' || bytes.length < 4) bytes[offset % bytes.length] = word;
          else new DataView(bytes.buffer).setUint32(4 * (offset % (bytes.length >> 2)), word, true);
        }
        await writeFile(path('fuzzed'), encodeContainer('model', { meta, sections }));
        try {
          using model = await loadModel(path('fuzzed'), {
            mmap,
            threads: 1,
            features: own ? changes : undefined,
          });
          // A model may ask for large pictures, which is valid and only slow.
          if (model.settings.maxSize! > 300) return;
          const [{ label, scores }] = await model.predict([image]);
          if (label !== null) expect(model.labels).to.include(label);
          expect(scores.some(({ score }) => Number.isNaN(score ?? NaN))).to.be.false;
        } catch (error) {
          if (!(error instanceof NbnnError) || ['INTERNAL', 'OUT_OF_MEMORY'].includes(error.code))
            throw error;
        }
      },
    );
    await fc.assert(property, { seed: Number(process.env.NBNN_FUZZ_SEED ?? 1), numRuns: RUNS });
  });
});
