import { invalid } from '../../core/validate';
import type { DecodeOptions } from '../../images/decode';
import { DEFAULT_MAX_SIZE, siftDecoding } from '../picture';
import { type SettingName, type Settings, SIFT_SETTING_NAMES } from '../settings';

/** The settings of an NBNN model, with nothing left open. */
export type NbnnSettings = Required<
  Pick<Settings, (typeof REQUIRED)[number] | keyof typeof FIRST_RELEASE>
> &
  Pick<Settings, 'k' | 'votes' | 'trees' | 'checks'>;

/** The settings of a Local NBNN model. */
export type LocalSettings = NbnnSettings & Required<Pick<Settings, 'k' | 'votes'>>;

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

/** How release 0.1.0 worked, whose files do not say. */
const FIRST_RELEASE = { rotations: 1, colour: false, blur: 'scaled' } as const;

/** The settings that both NBNN methods read. */
export const NBNN_SETTING_NAMES: readonly SettingName[] = [
  ...SIFT_SETTING_NAMES,
  'colour',
  'blur',
  'position',
  'index',
  'trees',
  'checks',
];

/** What training chooses among. The first of each is used when it cannot tell. */
export const CANDIDATES: { [Name in 'position' | 'k']: LocalSettings[Name][] } = {
  // Scenes keep their order from top to bottom, framed objects their place, and textures neither.
  position: [
    [0.4, 0.7],
    [1.2, 1.2],
    [0, 0],
  ],
  k: [40, 20, 10],
};

const DEFAULTS: LocalSettings = {
  seed: 0,
  maxSize: DEFAULT_MAX_SIZE,
  step: 8,
  // On a multiple of `step`, stored points can stand in for queries when images are held out.
  queryStep: 16,
  binSizes: [8, 16, 24],
  normalize: 'root',
  mirror: false,
  rotations: 1,
  colour: false,
  blur: 'fixed',
  votes: 'weighted',
  position: CANDIDATES.position[0],
  index: 'ivf',
  k: CANDIDATES.k[0],
};

/** A defect may be small, and anywhere. The largest bin stays, since decoding goes by it. */
const ONE_CLASS: Settings = { queryStep: 8, binSizes: [6, 12, 24] };

/** Fills in what the caller left open. */
export function withDefaults(
  given: Settings,
  classCount: number,
  hasFeatures: boolean,
): LocalSettings {
  const defaults = { ...DEFAULTS, ...(classCount === 1 && ONE_CLASS) };
  const settings = { ...defaults, queryStep: given.step ?? defaults.queryStep, ...given };
  return hasFeatures ? { ...settings, colour: false, votes: given.votes ?? 'plain' } : settings;
}

/** Refuses settings from a file that leave something open. */
export function requireAll(settings: Settings): NbnnSettings {
  const missing = REQUIRED.find((name) => settings[name] === undefined);
  if (missing) throw invalid(missing, 'a value', undefined);
  return { ...FIRST_RELEASE, ...settings } as NbnnSettings;
}

/** How the NBNN methods have their pictures decoded. */
export function decoding({ maxSize, binSizes = DEFAULTS.binSizes }: Settings): DecodeOptions {
  return siftDecoding(maxSize, binSizes);
}
