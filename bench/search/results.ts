import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { BuildCost } from '../../lib/bench/contender';
import type { Case, Entrant, Target } from './cases';
import type { Point } from './field';

export const RESULTS = join(__dirname, '..', 'results');

export interface TimedPoint extends Point {
  microseconds: number;
}

/** How long one index takes for a query at one recall. */
export interface Result extends Entrant {
  /** The build settings. */
  built: string;
  build: BuildCost;
  /** Whether every build setting of its grid was tried. */
  hasGrid?: boolean;
  bytesPerVector: number;
  target: Target;
  /** The timings that the time and the recall come from. */
  points: TimedPoint[];
  recall: number;
  microseconds: number;
}

/**
 * The time at exactly the target: that of sharing the queries between a setting above it and one
 * below. Where even the cheapest setting is above, the other share is left unanswered, at no cost.
 */
export function interpolate(
  target: Target,
  [above, below]: TimedPoint[],
): Pick<Result, 'recall' | 'microseconds'> {
  if (target === 'default') return { recall: above.recall, microseconds: above.microseconds };
  const { recall, microseconds } = below ?? { recall: 0, microseconds: 0 };
  const share = (target - recall) / (above.recall - recall);
  return {
    recall: target,
    microseconds: microseconds + share * (above.microseconds - microseconds),
  };
}

/** The fastest result of any of the named contenders, under any build settings. */
export function fastest(results: Result[], names: string[]): Result | undefined {
  const entered = results.filter(({ contender }) => names.includes(contender));
  return entered.sort((a, b) => a.microseconds - b.microseconds)[0];
}

function fileOf({ name }: Case): string {
  return join(RESULTS, `${name}.json`);
}

export function hasResults(testCase: Case): boolean {
  return existsSync(fileOf(testCase));
}

export async function storeResults(testCase: Case, results: Result[]): Promise<void> {
  await mkdir(dirname(fileOf(testCase)), { recursive: true });
  await writeFile(fileOf(testCase), JSON.stringify(results));
}

/** The results of the case's last run with every recall. */
export async function readResults(testCase: Case): Promise<Result[]> {
  return JSON.parse(await readFile(fileOf(testCase), 'utf8')) as Result[];
}
