import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import type { BuildCost, Run, Setting } from '../../lib/bench/contender';
import type { DataSet } from '../sets';
import type { Case, Entrant } from './cases';

export const RESULTS = join(__dirname, '..', 'results');

/** What one entrant returned at one recall, and how long it took. */
export interface RawResult extends Entrant {
  target: Case['recalls'][number];
  setting: Setting;
  build: BuildCost;
  run: Run;
}

export interface Result extends Omit<RawResult, 'run'> {
  recall: number;
  microseconds: number;
}

function fileOf({ name }: Case): string {
  return join(RESULTS, `${name}.v8`);
}

export function hasResults(testCase: Case): boolean {
  return existsSync(fileOf(testCase));
}

export async function storeResults(testCase: Case, results: RawResult[]): Promise<void> {
  await mkdir(dirname(fileOf(testCase)), { recursive: true });
  await writeFile(fileOf(testCase), serialize(results));
}

/** Scores the raw results of the case's last run. */
export async function scoreResults(testCase: Case, set: DataSet): Promise<Result[]> {
  const stored = deserialize(await readFile(fileOf(testCase))) as RawResult[];
  return stored.map(({ run, ...result }) => ({
    ...result,
    recall: set.scorer.recall(run.ids, testCase.k),
    microseconds: (1e6 * run.seconds) / result.count,
  }));
}
