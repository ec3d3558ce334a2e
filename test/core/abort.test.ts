import { getEventListeners } from 'node:events';
import { expect } from 'chai';
import { onAbort } from '../../lib/core/abort';

describe('onAbort', () => {
  it('tells those that still listen, through one listener of the signal', () => {
    const controller = new AbortController();
    const told: number[] = [];
    const stops = [0, 1, 2].map((i) => onAbort(controller.signal, () => told.push(i)));
    expect(getEventListeners(controller.signal, 'abort')).to.have.length(1);
    stops[1]();
    controller.abort();
    expect(told).to.deep.equal([0, 2]);
  });
});
