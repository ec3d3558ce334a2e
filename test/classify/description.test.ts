import { expect } from 'chai';
import sharp from 'sharp';
import { loadModel, train } from '../../lib/classify';
import { fitLogWeights } from '../../lib/classify/class-weights';
import { type Picture, readPicture } from '../../lib/classify/picture';
import { rotate } from '../../lib/classify/rotate';
import { Random } from '../../lib/core/random';
import { evaluate } from '../../lib/evaluate';
import type { Pixels } from '../../lib/images';
import { describe as describeSift } from '../../lib/images/describe';
import { project } from '../../lib/images/project';
import { QUICK, scratchFolder, SIDE, texture, textures, tinted } from './helpers';

/** Of one luma. */
const TINTS: Record<string, number[]> = { red: [1, 0.4, 0.4], green: [0.3, 0.78, 0.3] };
const coloured = (perClass: number, firstSeed: number) =>
  Object.entries(TINTS).flatMap(([label, tint], c) =>
    textures(perClass, firstSeed + 1000 * c, ['checks']).map(({ image }) => ({
      image: tinted(image, tint),
      label,
    })),
  );

async function turned({ data, width, height, channels }: Pixels, degrees: number): Promise<Pixels> {
  const result = await sharp(data, { raw: { width, height, channels } })
    .rotate(degrees)
    .raw()
    .toBuffer({ resolveWithObject: true });
  return { data: result.data, width: result.info.width, height: result.info.height, channels: 3 };
}

describe('colour', () => {
  const path = scratchFolder();

  for (const method of ['local-nbnn', 'nbnn', 'fisher-svm']) {
    const options = { ...QUICK, method };

    it(`is chosen by ${method} where it tells the classes apart, from many images or few`, async () => {
      for (const perClass of [3, 24]) {
        using trained = await train(coloured(perClass, 0), options);
        await trained.save(path('model'));
        using model = await loadModel(path('model'));
        expect(model.settings.colour).to.be.true;
        expect((await evaluate(model, coloured(5, 100))).accuracy, `${perClass} a class`).to.equal(
          1,
        );
      }
    });

    it(`is left out by ${method} where it says nothing, or is refused`, async () => {
      const random = new Random(1);
      const anyColour = textures(16).map(({ image, label }) => ({
        image: tinted(image, [random.next(), 0.5 + random.next() / 2, random.next()]),
        label,
      }));
      for (const pending of [
        train(anyColour, options),
        train(textures(1), options),
        train(coloured(1, 0), { ...options, colour: false }),
      ]) {
        using model = await pending;
        expect(model.settings.colour).to.be.false;
      }
    });
  }

  it('follows SIFT for each quarter of a patch, mirrored with it, and keeps its length', async () => {
    const data = Uint8Array.from([200, 0, 0, 0, 200, 0, 90, 90, 90, 0, 0, 200]);
    const grey = texture('checks', 1);
    const sift = { step: SIDE, binSizes: [15], mirror: true };
    const found = await describeSift(
      { ...grey, colours: { data, width: 2, height: 2, channels: 3 } },
      sift,
    );
    const plain = await describeSift(grey, sift);
    expect(found.descriptors.subarray(136, 264)).to.eql(plain.descriptors.subarray(128));
    const signsAt = (at: number) =>
      Array.from(found.descriptors.subarray(at, at + 8), (byte) => Math.sign(byte - 128));
    expect(signsAt(128)).to.eql([1, 1, -1, 1, 0, 0, 0, -1]);
    expect(signsAt(264)).to.eql([-1, 1, 1, 1, 0, -1, 0, 0]);

    const one = {
      count: 1,
      dimensions: 3,
      descriptors: Float32Array.of(3, 4, 7),
      positions: new Float32Array(2),
    };
    const matrix = Float32Array.of(1, 0, 0, 0, 1, 0, 0, 0, 1);
    const projection = { mean: new Float32Array(3), matrix, length: 10, unscaledRows: 1 };
    expect([...(await project(one, { ...projection, output: 'int8' })).descriptors]).to.eql([
      6, 8, 7,
    ]);
  });
});

describe('rotations', () => {
  it('by quarters equal those of sharp, and others turn a ramp by their angle', async () => {
    const ramp = Uint8Array.from({ length: 60 * 40 }, (_, i) => 4 * (i % 60));
    const image = tinted({ data: ramp, width: 60, height: 40, channels: 1 }, [1, 0.5, 0.2]);
    const picture = (await readPicture(image, { colour: 'rgb', maxSize: 60 })) as Picture;
    for (const quarters of [1, 2, 3]) {
      const expected = await turned(image, 90 * quarters);
      expect(rotate(picture, quarters / 4).pixels).to.eql({
        ...expected,
        data: new Uint8Array(expected.data),
      });
    }
    const { data } = rotate(picture, 1 / 12).pixels;
    const red = (x: number, y: number) => data[3 * (60 * y + x)];
    expect(red(35, 15) - red(25, 15)).to.be.closeTo(40 * Math.cos(Math.PI / 6), 1);
    expect(red(25, 25) - red(25, 15)).to.be.closeTo(40 * Math.sin(Math.PI / 6), 1);
  });

  for (const method of ['local-nbnn', 'nbnn', 'bow-svm', 'fisher-svm']) {
    it(`let ${method} know an image on its side`, async () => {
      const examples = textures(3, 0, ['rows', 'checks']);
      using model = await train(examples, { ...QUICK, method, rotations: 4 });
      const [prediction] = await model.predict([await turned(texture('rows', 9), 90)]);
      expect(prediction.label).to.equal('rows');
      expect(prediction.novelty).to.be.below(3);
    });
  }
});

describe('the weights of classes', () => {
  it("undo a planted bias, whatever the classes' sizes", () => {
    const random = new Random(1);
    const bias = [0.5, 0, -0.5];
    const contests = [0, 0, 0, 1, 2].flatMap((classNumber) =>
      Array.from({ length: 300 }, () => ({
        classNumber,
        classes: [0, 1, 2],
        evidence: bias.map((own, c) => own + Number(c === classNumber) + 0.6 * random.gaussian()),
      })),
    );
    const weights = fitLogWeights(contests, 4);
    bias.forEach((own, c) => expect(weights[c] - weights[1]).to.be.closeTo(-own, 0.12));
    expect(weights[3]).to.equal(0);
  });
});
