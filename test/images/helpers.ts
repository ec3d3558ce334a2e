import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import sharp from 'sharp';
import { type ErrorCode, NbnnError } from '../../lib/core/errors';
import type { Pixels } from '../../lib/images/types';
import { native } from '../../lib/native';

export const encoder = (pixels: Pixels) => sharp(pixels.data, { raw: pixels });

export function meanDifference(a: ArrayLike<number>, b: ArrayLike<number>): number {
  expect(a.length).to.equal(b.length);
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += Math.abs(a[i] - b[i]);
  return sum / a.length;
}

export async function expectFailure(call: Promise<unknown>, code: ErrorCode, ...parts: string[]) {
  const error = await call.then(
    () => expect.fail('the call succeeded'),
    (caught) => caught,
  );
  expect(error).to.be.instanceOf(NbnnError);
  expect(error.code, error.message).to.equal(code);
  for (const part of parts) expect(error.message).to.contain(part);
}

// Returns a function that writes files into a new folder, which is removed after the suite.
export function folderMaker() {
  let root: string;
  before(() => (root = mkdtempSync(join(tmpdir(), 'nbnn-images-'))));
  after(() => root && rmSync(root, { recursive: true }));
  return (files: Record<string, string | Uint8Array>) => {
    const folder = mkdtempSync(join(root, 'f'));
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
    }
    return folder;
  };
}

export function atEachLevel(defineTests: () => void) {
  for (const level of native().supportedLevels()) {
    describe(level, () => {
      const usual = native().activeLevel();
      before(() => native().forceLevel(level));
      after(() => native().forceLevel(usual));
      defineTests();
    });
  }
}
