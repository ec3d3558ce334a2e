import { VectorIndex } from '../../search';
import type { Knob } from '../contender';
import type { Call, Library } from './library';

const CHECKS: Knob = { name: 'checks', start: 2048, integer: true, range: (size, k) => [k, size] };
const REACH: Knob = {
  name: 'reach',
  start: 0.2,
  integer: false,
  range: () => [0.004, 100],
};

// Only ivf is ever clearly faster with a fixed budget than with the adaptive one.
const KNOBS = { flat: [], kdforest: [REACH], ivf: [REACH, CHECKS], graph: [REACH] };

/** One of our index types, through the public API. */
export function nbnn(type: keyof typeof KNOBS): Library {
  return {
    knobs: KNOBS[type],

    async build(base, { dimensions, dtype, metric, threads, indexFile, options }) {
      const index = new VectorIndex({ type, dimensions, dtype, metric, threads, ...options });
      await index.add(base.values);
      return () => index.save(indexFile);
    },

    async load({ indexFile, threads }) {
      const index = await VectorIndex.load<number>(indexFile, { threads });
      return {
        prepare(batches, { knob, effort, k, batch }) {
          const options = knob ? { [knob]: effort } : {};
          return batches.map(({ values }): Call => {
            if (batch === 1) return (ids, at) => ids.set(index.search(values, k, options).ids, at);
            return async (ids, at) =>
              ids.set((await index.searchBatch(values, k, options)).ids, at);
          });
        },
        close: () => index.dispose(),
      };
    },
  };
}
