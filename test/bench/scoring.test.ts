import { expect } from 'chai';
import { quantile } from '../../lib/bench/clock';
import type { Knob, Searcher, SearchJob } from '../../lib/bench/contender';
import { SettingFinder } from '../../lib/bench/find-setting';
import { runInterleaved } from '../../lib/bench/interleave';
import { Scorer } from '../../lib/bench/score';

const line = (...values: number[]) => ({ values: Uint8Array.from(values), dimensions: 1 });

function fakeSearcher(answer: (job: SearchJob) => { ids?: Int32Array; seconds: number }): Searcher {
  return {
    async run(job) {
      const { ids = new Int32Array(), seconds } = answer(job);
      return { ids, seconds, cpuSeconds: seconds };
    },
    close() {},
  };
}

describe('the scoring of benchmarks', () => {
  const split = { base: line(10, 11, 9, 12), queries: line(10) };
  const scorer = new Scorer(split, 'l2', { ids: Int32Array.of(0, 1, 2), depth: 3 });
  const recall = (...ids: number[]) => scorer.recall(Int32Array.from(ids), 2);

  it('counts a tie with the kth neighbour, and nothing further', () => {
    expect([recall(0, 1), recall(2, 0), recall(0, 3)]).to.deep.equal([1, 1, 0.5]);
  });

  it('counts neither a repeated row nor a missing one', () => {
    expect([recall(0, 0), recall(-1, -1)]).to.deep.equal([0.5, 0]);
  });

  it('takes quantiles by rank', () => {
    const values = Array.from({ length: 100 }, (_, i) => 100 - i);
    expect([0, 0.5, 0.99].map((share) => quantile(values, share))).to.deep.equal([1, 50, 99]);
  });

  it('interleaves the trials, and keeps the median run of each', async () => {
    const order: number[] = [];
    const times = [0.3, 0.9, 0.1, 0.7, 0.2, 0.8];
    const searcher = fakeSearcher(({ effort }) => ({ seconds: times[order.push(effort) - 1] }));
    const trials = [1, 2].map((effort) => ({
      searcher,
      job: { effort, count: 1, k: 1, batch: 1 },
    }));
    const runs = await runInterleaved(trials, 3);
    expect(order).to.deep.equal([1, 2, 1, 2, 1, 2]);
    expect(runs.map(({ seconds }) => seconds)).to.deep.equal([0.2, 0.8]);
  });
});

describe('the search for a setting', () => {
  const count = 1000;
  const split = { base: line(0, 1), queries: { values: new Uint8Array(count), dimensions: 1 } };
  const scorer = new Scorer(split, 'l2', { ids: new Int32Array(count), depth: 1 });
  const knob: Knob = { name: 'ef', start: 40, integer: true, range: () => [10, 500] };
  // Misses count / effort of the queries, and more with too little re-ranking.
  const searcher = fakeSearcher(({ effort, refine = Infinity }) => {
    const misses = Math.round(count / effort + (refine < 4 ? 100 : 0));
    return {
      ids: new Int32Array(count).fill(1, 0, misses),
      seconds: effort + Math.min(refine, 99),
    };
  });
  const find = (recall: number, refines?: number[]) =>
    new SettingFinder(searcher, [{ ...knob, refines }], scorer).find({
      count,
      k: 1,
      batch: 1,
      size: 2,
      recall,
    });

  it('ends just above the recall', async () => {
    expect((await find(0.95))?.effort).to.be.within(20, 21);
    expect((await find(0.99))?.effort).to.be.within(96, 135);
  });

  it("stays in the knob's range", async () => {
    expect((await find(0.5))?.effort).to.equal(10);
    expect(await find(0.9999)).to.equal(undefined);
  });

  it('picks the faster of two knobs', async () => {
    const weak = fakeSearcher(({ knob: name, effort }) => ({
      ids: new Int32Array(count).fill(1, 0, count / effort),
      seconds: name === 'slow' ? 2 * effort : effort,
    }));
    const finder = new SettingFinder(weak, [{ ...knob, name: 'slow' }, knob], scorer);
    const target = { count, k: 1, batch: 1, size: 2, recall: 0.95 };
    expect((await finder.find(target))?.knob).to.equal('ef');
  });

  it('picks the cheapest re-ranking that reaches the recall', async () => {
    expect((await find(0.95, [2, 4, 8, 16]))?.refine).to.equal(4);
  });
});
