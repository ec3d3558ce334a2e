import { expect } from 'chai';
import { type FeatureExtractor, type Model, train, Workspace } from '../../lib/classify';
import { changes, QUICK, refused, texture, textures } from './helpers';

describe('train', () => {
  const examples = textures(2);

  const wrongOptions: [object, RegExp][] = [
    [{ method: 'resnet' }, /local-nbnn, nbnn.*resnet/],
    [{ stride: 2 }, /step.*stride/],
    [{ k: 0 }, /for k, but got 0/],
    [{ position: [1, 2, 3] }, /position/],
    [{ binSizes: [] }, /binSizes/],
    [{ words: NaN }, /words/],
    [{ threads: 0 }, /threads/],
    [{ features: () => [] }, /name, extract/],
    [{ shard: { index: 2, count: 2 } }, /shard.index/],
  ];
  for (const [options, message] of wrongOptions) {
    it(`refuses ${Object.keys(options)}`, () =>
      refused(train(examples, options), 'INVALID_ARGUMENT', message));
  }

  it('refuses what is no list of examples', async () => {
    await refused(train('photos' as any), 'INVALID_ARGUMENT', /iterable.*photos/);
    await refused(train(['a.jpg'] as any), 'INVALID_ARGUMENT', /example 0/);
    await refused(
      train([...examples, { image: 'a.jpg', label: 3 }] as any),
      'INVALID_ARGUMENT',
      /label of example 6/,
    );
  });

  it('does not fall back to one class, and says what became of the rest', async () => {
    await refused(train([]), 'INVALID_DATASET', /found none/);
    const one = [examples[0], { image: 'nowhere.jpg', label: 'b' }];
    await refused(train(one, QUICK), 'INVALID_DATASET', /only "rows".*nowhere.jpg/);
    await refused(train([examples[0]], { method: 'bow-svm' }), 'INVALID_DATASET', /local-nbnn can/);
  });

  it('takes sparse-nbnn as local-nbnn, and lets the query step follow the step', async () => {
    using model = await train(examples, { ...QUICK, method: 'sparse-nbnn', step: 5, position: 0 });
    expect(model.method).to.equal('local-nbnn');
    expect(model.settings).to.deep.include({ queryStep: 5, position: [0, 0] });
  });

  it('reads a stream only a few images ahead', async () => {
    let [given, lead] = [0, 0];
    async function* stream() {
      for (const example of textures(10)) yield (given++, example);
    }
    const onProgress = ({ phase, done }: { phase: string; done: number }) => {
      if (phase === 'reading images') lead = Math.max(lead, given - done);
    };
    (await train(stream(), { ...QUICK, threads: 2, onProgress })).dispose();
    expect(lead).to.be.within(1, 11);
  });
});

describe("the caller's features", () => {
  const examples = textures(2);
  const giving = (result: unknown) => ({ features: { name: 'odd', extract: () => result as any } });

  it('are refused by name when they make no sense', async () => {
    await refused(
      train(examples, giving(undefined)),
      'INVALID_ARGUMENT',
      /dimensions of the features "odd"/,
    );
    await refused(
      train(examples, giving({ descriptors: [1, 2, 3], dimensions: 2 })),
      'INVALID_ARGUMENT',
      /multiple of 2/,
    );
    await refused(
      train(examples, giving({ descriptors: [1, NaN], dimensions: 2 })),
      'INVALID_VECTOR',
      /value 1.*NaN/,
    );
    await refused(
      train(examples, giving({ descriptors: [1], dimensions: 1, positions: [0] })),
      'INVALID_ARGUMENT',
      /positions/,
    );
  });

  it('must keep their length', async () => {
    let dimensions = 2;
    const features = {
      name: 'fickle',
      extract: () => ({ descriptors: Array(6).fill(1), dimensions }),
    };
    using model = await train(examples, { features });
    dimensions = 3;
    await refused(model.predict([texture('rows', 9)]), 'FEATURES_MISMATCH', /Expected 2.*got 3/);
  });

  it('are extracted once in a workspace, unless it has no room', async () => {
    let calls = 0;
    const features: FeatureExtractor = {
      name: 'counted',
      extract: (pixels) => (calls++, changes.extract(pixels)),
    };
    const workspace = new Workspace();
    for (const method of ['local-nbnn', 'nbnn'])
      (await train(examples, { method, features, workspace })).dispose();
    expect(calls).to.equal(examples.length);

    const small = new Workspace({ memoryBudget: 2000 });
    (await train(examples, { features, workspace: small })).dispose();
    expect(small.bytes).to.be.within(1, 2000);
  });
});

describe('a model', () => {
  let model: Model;
  beforeEach(async () => {
    model = await train(textures(2), QUICK);
  });
  afterEach(() => model.dispose());

  it('answers a source that waits for each result', async () => {
    let answered = () => {};
    async function* oneByOne() {
      for (const label of ['rows', 'checks']) {
        const answer = new Promise<void>((resolve) => (answered = resolve));
        yield texture(label, 9);
        await answer;
      }
    }
    const labels = [];
    for await (const { label } of model.predictStream(oneByOne())) {
      labels.push(label);
      answered();
    }
    expect(labels).to.eql(['rows', 'checks']);
  });

  it('takes a bounded number of images from an endless source', async () => {
    let given = 0;
    const image = texture('rows', 9);
    function* endless() {
      for (;;) yield (given++, image);
    }
    let taken = 0;
    for await (const { label } of model.predictStream(endless()))
      if (label && ++taken === 100) break;
    expect(given - taken).to.be.below(200);
  });

  it('gives the results before a source fails, and then its error', async () => {
    async function* failing() {
      yield texture('rows', 9);
      throw new Error('the camera fell over');
    }
    const stream = model.predictStream(failing());
    expect((await stream.next()).value.label).to.equal('rows');
    expect(await stream.next().catch((error) => error.message)).to.equal('the camera fell over');
  });

  it('refuses one image in place of a list, and reports what is no image', async () => {
    await refused(model.predict('new.jpg'), 'INVALID_ARGUMENT', /iterable/);
    expect(await model.predict([])).to.eql([]);
    expect((await model.predict([null as any]))[0].error).to.be.an('error');
  });

  it('makes its changes in order, while predictions go on', async () => {
    const image = texture('checks', 9);
    const calls = [
      model.add(textures(2, 0, ['rings'])),
      model.removeClass('rings'),
      model.removeClass('rows'),
    ];
    for (let i = 0; i < 10; i++) expect((await model.predict([image]))[0].label).to.equal('checks');
    await Promise.all(calls);
    expect(model.labels).to.eql(['columns', 'checks']);
  });

  it('loses no change when the first use after it is cancelled', async () => {
    await model.add(textures(8, 0, ['rings']));
    const controller = new AbortController();
    const onProgress = ({ phase }: { phase: string }) =>
      phase.includes('held-out') && controller.abort();
    await refused(
      model.predict([texture('rings', 9)], { signal: controller.signal, onProgress }),
      'ABORTED',
    );
    const [{ label, confidence }] = await model.predict([texture('rings', 9)]);
    expect([label, confidence! > 0.5]).to.eql(['rings', true]);
  });

  it('has views with other query-time settings', async () => {
    const images = [texture('rows', 9)];
    using trained = await train(textures(2), {
      ...QUICK,
      k: 3,
      normalize: model.settings.normalize,
      position: model.settings.position,
    });
    const [[viewed], [expected]] = [
      await model.with({ k: 3 }).predict(images),
      await trained.predict(images),
    ];
    expect(viewed.scores).to.eql(expected.scores);
    expect(() => model.with({ step: 2 } as any)).to.throw(/queryStep.*step/);
  });

  it('refuses every call once it is disposed, also one under way', async () => {
    const pending = model.predict([texture('rows', 9)]);
    model.dispose();
    for (const call of [
      () => pending,
      () => model.predict([]),
      () => model.add([]),
      () => model.save('x'),
    ]) {
      await refused(call(), 'DISPOSED');
    }
  });
});
