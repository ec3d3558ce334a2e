// What an index must hold after each step of the workload.
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'chai';
import type { VectorIndex } from '../../../lib/search';
import workload from './workload.cjs';

export const WORKLOAD = `require(${JSON.stringify(require.resolve('./workload.cjs'))})`;

type Rows = Map<string, { step: number; row: number; metadata: any; vector?: Float32Array }>;

export class History {
  #rows: Rows = new Map();
  #steps = 0;

  /** Checks that the index holds whole steps and nothing else, and returns how many. */
  check(index: VectorIndex<string>): number {
    const ids = index.ids();
    const metadata = ids.map((id) => index.getMetadata(id)!);
    const steps = Math.max(0, ...metadata.map(({ step }) => (step as number) + 1));
    const rows = this.#after(steps);
    expect(ids, `the ids after ${steps} steps`).to.deep.equal([...rows.keys()]);
    ids.forEach((id, i) => {
      const right = rows.get(id)!;
      right.vector ??= workload.vectorOf(right.step, right.row);
      if (!isDeepStrictEqual([metadata[i], index.get(id)], [right.metadata, right.vector]))
        expect.fail(`${id} is wrong after ${steps} steps`);
    });
    for (const id of ids.slice(0, 1).concat(ids.slice(-1))) {
      expect(index.search(index.get(id)!, 1, { checks: Infinity }).ids).to.deep.equal([id]);
    }
    return steps;
  }

  #after(steps: number): Rows {
    if (steps < this.#steps) [this.#rows, this.#steps] = [new Map(), 0];
    const rows = this.#rows;
    for (; this.#steps < steps; this.#steps++) {
      const step = this.#steps;
      const { edit, remove, group, ids, metadata } = workload.stepOf(step) as any;
      if (edit) {
        rows.get(edit)!.metadata = metadata;
        continue;
      }
      for (const id of remove) rows.delete(id);
      if (group !== undefined) {
        for (const [id, row] of rows) if (row.metadata.group === group) rows.delete(id);
      }
      ids.forEach((id: string, row: number) => {
        rows.delete(id);
        rows.set(id, { step, row, metadata: metadata[row] });
      });
    }
    return rows;
  }
}
