import { invalid } from '../../core/validate';
import type { DecodeOptions } from '../../images/decode';
import { DEFAULT_MAX_SIZE, siftDecoding } from '../picture';
import { type SettingName, type Settings, SIFT_SETTING_NAMES } from '../settings';

/** The settings of an NBNN model, with nothing left open. */
export type NbnnSettings = Required<Pick<Settings, (typeof REQUIRED)[number]>> &
  Pick<Settings, 'k' | 'trees' | 'checks'>;

/** The settings of a Local NBNN model. */
export type LocalSettings = NbnnSettings & { k: number };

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

/** What training chooses among. The first of each is used when it cannot tell. */
export const CANDIDATES: { [Name in 'position' | 'normalize' | 'k']: LocalSettings[Name][] } = {
  // Scenes keep their order from top to bottom, framed objects their place, and textures neither.
  position: [
    [0.4, 0.7],
    [1.2, 1.2],
    [0, 0],
  ],
  normalize: ['root', 'l2'],
  k: [40, 20, 10],
};

const DEFAULTS: LocalSettings = {
  seed: 0,
  maxSize: DEFAULT_MAX_SIZE,
  step: 6,
  queryStep: 10,
  binSizes: [6, 10, 16],
  normalize: CANDIDATES.normalize[0],
  mirror: false,
  position: CANDIDATES.position[0],
  index: 'ivf',
  k: CANDIDATES.k[0],
};

/** Fills in what the caller left open. */
export function withDefaults(given: Settings): LocalSettings {
  return { ...DEFAULTS, queryStep: given.step ?? DEFAULTS.queryStep, ...given };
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
