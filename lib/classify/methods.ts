import { checkOneOf } from '../core/validate';
import type { DecodeOptions } from '../images/decode';
import { baselineMethods } from './baselines';
import { localNbnn } from './nbnn/local';
import { perClassNbnn } from './nbnn/per-class';
import { dinov2Lda } from './network';
import { DEFAULT_MAX_SIZE } from './picture';
import type { Settings } from './settings';
import type { Method } from './types';

/** Every method that needs no download. The first is the default. */
export const METHODS: readonly Method[] = [localNbnn, perClassNbnn, ...baselineMethods];

const OTHER_NAMES = new Map([['sparse-nbnn', localNbnn.name]]);

/** The method of that name, or the default for `features`. The error for an unknown one lists the valid ones. */
export function methodNamed(name?: string, features?: unknown): Method {
  if (name === undefined) return features === 'dinov2' ? dinov2Lda : METHODS[0];
  const methods = [...METHODS, dinov2Lda];
  const names = methods.map((method) => method.name);
  return methods[names.indexOf(checkOneOf('method', OTHER_NAMES.get(name) ?? name, names))];
}

/** How images are decoded for a method, or for the caller's extractor. */
export function decodingFor(
  method: Method,
  settings: Settings,
  hasFeatures: boolean,
): DecodeOptions {
  if (!hasFeatures) return method.decoding(settings);
  return { colour: 'rgb', maxSize: settings.maxSize ?? DEFAULT_MAX_SIZE };
}
