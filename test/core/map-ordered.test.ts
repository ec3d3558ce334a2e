import { setImmediate as tick, setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { mapOrdered } from '../../lib/core/map-ordered';
import { expectFailure } from '../images/helpers';

async function collect<T>(results: AsyncIterable<T>, into: T[] = []) {
  for await (const result of results) into.push(result);
  return into;
}

async function* oneThenSilence() {
  yield 1;
  await new Promise(() => {});
}

describe('mapOrdered', () => {
  it('keeps the order, and overlaps as much work as it may', async () => {
    let [running, most] = [0, 0];
    const work = async (delay: number, index: number) => {
      most = Math.max(most, ++running);
      await sleep(delay);
      running--;
      return index;
    };
    const results = await collect(mapOrdered([9, 1, 5, 0, 7, 2], work, { concurrency: 3 }));
    expect(results).to.deep.equal([0, 1, 2, 3, 4, 5]);
    expect(most).to.equal(3);
  });

  it('reads an endless source only as far as needed, and closes it', async () => {
    let [read, closed, running] = [0, false, 0];
    function* endless() {
      try {
        for (;;) yield read++;
      } finally {
        closed = true;
      }
    }
    const work = async (item: number) => {
      running++;
      await sleep(item);
      running--;
      return item;
    };
    for await (const item of mapOrdered(endless(), work, { concurrency: 4 })) if (item === 5) break;
    expect(running).to.equal(0);
    await tick();
    expect({ read, closed }).to.deep.equal({ read: 9, closed: true });
  });

  it('yields a result while the source is silent', async () => {
    const results = mapOrdered(oneThenSilence(), async (item) => item * 2);
    expect((await results.next()).value).to.equal(2);
    await results.return();
  });

  it('throws a failure of the work or of the source in its turn', async () => {
    function* failing() {
      yield* [0, 1];
      throw new Error('third');
    }
    const work = async (item: number) =>
      item === 2 ? Promise.reject(new Error('third')) : sleep(3, item);
    for (const source of [[0, 1, 2, 2], failing()]) {
      const seen: number[] = [];
      const error = await collect(mapOrdered(source, work), seen).catch((caught) => caught);
      expect([seen, error.message]).to.deep.equal([[0, 1], 'third']);
    }
  });

  it('stops on a signal, even while the source is silent', async () => {
    const controller = new AbortController();
    const results = collect(
      mapOrdered(oneThenSilence(), async (item) => item, { signal: controller.signal }),
    );
    await tick();
    controller.abort();
    await expectFailure(results, 'ABORTED');
  });
});
