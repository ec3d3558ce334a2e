import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { asFlags, type Settings } from '../../lib/classify/settings';
import { version } from '../../package.json';
import { CACHE } from '../cache';
import type { Group, Row } from './rows';

/** What one row gave on one draw. */
export interface Measured {
  accuracy: number;
  calibrationError: number;
  settings: Settings;
  seconds: { train: number; predict: number };
  /** Summed over the threads. */
  cpuSeconds: number;
  /** Of the process so far, which has also run the earlier rows of the group. */
  peakBytes: number;
}

export const RESULTS_FOLDER = join(CACHE, 'papers', version);

/** A row as the arguments of `--method`. */
export function nameOf({ settings }: Row): string {
  return `${settings.method} ${asFlags(settings)}`.trim();
}

export function resultPath(group: Group, row: Row, draw: number): string {
  mkdirSync(RESULTS_FOLDER, { recursive: true });
  const name = `${group.protocol} ${nameOf(row)} ${draw}`.replace(/[ -]+/g, '-');
  return join(RESULTS_FOLDER, `${name}.json`);
}

export function readResult(group: Group, row: Row, draw: number): Measured | undefined {
  const path = resultPath(group, row, draw);
  return existsSync(path) ? (JSON.parse(readFileSync(path, 'utf8')) as Measured) : undefined;
}
