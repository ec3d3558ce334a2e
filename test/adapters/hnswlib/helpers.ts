import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';

// Returns a function that names a file in a folder, which is removed after the suite.
export function scratchFiles() {
  let folder: string;
  before(() => (folder = mkdtempSync(join(tmpdir(), 'nbnn-hnswlib-'))));
  after(() => folder && rmSync(folder, { recursive: true }));
  return (name: string) => join(folder, name);
}

export function outcome(call: () => unknown) {
  try {
    return { value: call() };
  } catch (error: any) {
    return { error: `${error.name}: ${error.message}` };
  }
}

// Deep equality that allows for the rounding of 32-bit sums.
export function expectAlike(actual: any, expected: any, message?: string) {
  if (typeof expected === 'number') {
    expect(actual, message).to.be.closeTo(expected, 1e-5 * (1 + Math.abs(expected)));
  } else if (typeof expected === 'object') {
    expect(Object.keys(actual), `${message}: ${JSON.stringify([actual, expected])}`).to.deep.equal(
      Object.keys(expected),
    );
    for (const key in expected) expectAlike(actual[key], expected[key], message);
  } else {
    expect(actual, message).to.equal(expected);
  }
}
