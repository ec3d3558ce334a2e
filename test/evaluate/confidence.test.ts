import { expect } from 'chai';
import { levelsOf, mostAccepted, noveltyAuroc } from '../../lib/evaluate/confidence';

const outcome = (label: string, confidence: number, novelty = 0) => ({
  image: '',
  index: 0,
  label,
  predicted: 'a',
  confidence,
  novelty,
});
const many = (count: number, label: string, confidence: number) =>
  Array(count).fill(outcome(label, confidence));

describe('confidence and novelty on test images', () => {
  it('accepts the most images that are 95% right, and parts no tie', () => {
    const outcomes = [
      ...many(1, 'b', 0.99),
      ...many(19, 'a', 0.9),
      ...many(10, 'a', 0.5),
      ...many(10, 'b', 0.5),
    ];
    expect(mostAccepted(levelsOf(outcomes))).to.eql({
      minConfidence: 0.9,
      share: 0.5,
      precision: 0.95,
    });
    expect(mostAccepted(levelsOf(many(3, 'b', 1)))).to.be.undefined;
  });

  it('counts the pairs that novelty puts in order, and half of the ties', () => {
    const outcomes = [
      outcome('a', 1, 1),
      outcome('a', 1, 3),
      outcome('z', 1, 3),
      outcome('z', 1, 2),
    ];
    expect(noveltyAuroc(outcomes, ['z'])).to.equal(2.5 / 4);
    expect(noveltyAuroc(outcomes, [])).to.be.undefined;
  });
});
