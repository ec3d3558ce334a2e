import { expect } from 'chai';
import { train } from '../../lib/classify';
import { pickWinner } from '../../lib/classify/nbnn/tune';
import { Random } from '../../lib/core/random';

describe('choosing the settings of NBNN', () => {
  it('keeps the default against a lead that may be chance', () => {
    const base = [1, 0.5, 1, 0.5, 1, 0.5];
    expect(pickWinner([base, [0.5, 1, 0.5, 1, 1, 1]])).to.equal(0);
    expect(pickWinner([base, [0.5, 1, 0.5, 1, 1, 1], [1, 1, 1, 1, 1, 1]])).to.equal(2);
  });

  /** Each image has one descriptor, of a value and at a place that `draw` gives for its class. */
  async function chosenPosition(
    draw: (classNumber: number, random: Random) => number[],
    options = {},
  ) {
    const random = new Random(1);
    const examples = Array.from({ length: 200 }, (_, i) => ({
      image: {
        data: Uint8Array.from([...draw(i % 2, random), i]),
        width: 4,
        height: 1,
        channels: 1 as const,
      },
      label: `${i % 2}`,
    }));
    const extract = ({ data }: { data: Uint8Array }) => ({
      descriptors: [data[0]],
      dimensions: 1,
      positions: [data[3] / 255, data[6] / 255],
    });
    using model = await train(examples, {
      features: { name: 'planted', extract },
      k: 1,
      ...options,
    });
    return model.settings.position;
  }
  const inPlace = (classNumber: number, random: Random) => [
    random.below(256),
    100 + 10 * classNumber,
    0,
  ];
  const inValue = (classNumber: number, random: Random) => [
    2 * classNumber + 30 * random.below(9),
    random.below(256),
    random.below(256),
  ];

  it('weights position when the classes differ in place, and drops it when it misleads', async () => {
    expect(await chosenPosition(inPlace)).to.eql([1.2, 1.2]);
    expect(await chosenPosition(inValue)).to.eql([0, 0]);
  });

  it('blurs widely where a few images cannot choose, but not for one class', async () => {
    const random = new Random(2);
    const blurOf = async (labels: string[], options = {}) => {
      const examples = labels.map((label) => {
        const data = Uint8Array.from({ length: 128 * 128 }, () => random.below(256));
        return { label, image: { data, width: 128, height: 128, channels: 1 as const } };
      });
      using model = await train(examples, options);
      return model.settings.blur;
    };
    expect(await blurOf([...'aabb'])).to.equal('scaled');
    expect(await blurOf([...'aabb'], { blur: 'fixed' })).to.equal('fixed');
    expect(await blurOf([...'aaaa'])).to.equal('fixed');
  });

  it('leaves a given weight alone', async () => {
    expect(await chosenPosition(inValue, { position: 2 })).to.eql([2, 2]);
  });
});
