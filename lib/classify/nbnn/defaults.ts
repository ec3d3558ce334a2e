import { invalid } from '../../core/validate';
import type { DecodeOptions } from '../../images/decode';
import { DEFAULT_MAX_SIZE, siftDecoding } from '../picture';
import { type SettingName, type Settings, SIFT_SETTING_NAMES } from '../settings';

/** The settings of an NBNN model, with nothing left open. */
export type NbnnSettings = Required<Pick<Settings, (typeof REQUIRED)[number]>> &
  Pick<Settings, 'k' | 'trees' | 'checks'>;

const REQUIRED = [
  'seed',
  'maxSize',
  'step',
  'queryStep',
  'binSizes',
  'normalize',
  'mirror',
  'position',
  'index',
] as const;

/** The settings that both NBNN methods read. */
export const NBNN_SETTING_NAMES: readonly SettingName[] = [
  ...SIFT_SETTING_NAMES,
  'position',
  'index',
  'trees',
  'checks',
];

const DEFAULTS: NbnnSettings = {
  seed: 0,
  maxSize: DEFAULT_MAX_SIZE,
  step: 6,
  queryStep: 10,
  binSizes: [4, 6, 9],
  normalize: 'l2',
  mirror: false,
  position: [1.6, 1.6],
  index: 'ivf',
};

/** Fills in what the caller left open. */
export function withDefaults(given: Settings, overrides: Partial<NbnnSettings> = {}): NbnnSettings {
  return { ...DEFAULTS, ...overrides, ...(given.step && { queryStep: given.step }), ...given };
}

/** Refuses settings from a file that leave something open. */
export function requireAll(settings: Settings): NbnnSettings {
  const missing = REQUIRED.find((name) => settings[name] === undefined);
  if (missing) throw invalid(missing, 'a value', undefined);
  return settings as NbnnSettings;
}

/** How the NBNN methods have their pictures decoded. */
export function decoding({ maxSize, binSizes = DEFAULTS.binSizes }: Settings): DecodeOptions {
  return siftDecoding(maxSize, binSizes);
}
