import { checkBoolean, checkInteger, checkNumber, checkOneOf, invalid } from '../core/validate';
import { IMAGE_LIMITS } from '../images/limits';
import { INDEX_TYPES } from '../search/internal';

const NORMALIZATIONS = ['l2', 'root'] as const;
const BLURS = ['fixed', 'scaled'] as const;
const VOTES = ['weighted', 'plain'] as const;

/** The largest `k` of Local NBNN. */
const MAX_K = 1000;

/** The settings of all methods. Each method reads its own and has defaults for them. */
export interface Settings {
  /** `local-nbnn` (the default), `nbnn`, or `<encoding>-<classifier>`, such as `fisher-svm`. */
  method?: string;
  /** The same seed and images give the same model. */
  seed?: number;
  /** The longest side that images are scaled to, in pixels. */
  maxSize?: number;
  /** Pixels between the descriptors of a training image. */
  step?: number;
  /** Pixels between the descriptors of an image to classify. It follows a given `step`. */
  queryStep?: number;
  /** The SIFT bin sizes in pixels. A descriptor covers 4 × 4 bins. */
  binSizes?: number[];
  /** `l2` is plain SIFT, `root` is RootSIFT. */
  normalize?: (typeof NORMALIZATIONS)[number];
  /** Whether the mirror image of each training image is learned too. */
  mirror?: boolean;
  /** How many evenly spaced turns of each training image are learned. */
  rotations?: number;
  /** Whether each descriptor holds its patch's colour. Training chooses unless it is given. */
  colour?: boolean;
  /** The blur before SIFT in the NBNN methods: one pixel, or the papers' sixth of the bin size. */
  blur?: (typeof BLURS)[number];
  /** `plain` is the paper's vote. `weighted` favours rare descriptors, and evens out the classes. */
  votes?: (typeof VOTES)[number];
  /** How much a descriptor's place in the image counts, in x and y. 0 turns it off. */
  position?: [x: number, y: number];
  /** How many neighbours of each descriptor vote in Local NBNN. */
  k?: number;
  /** The type of the NBNN methods' vector index. */
  index?: (typeof INDEX_TYPES)[number];
  /** The number of trees of a `kdforest` index. */
  trees?: number;
  /** About how many stored descriptors one search may examine. */
  checks?: number;
  /** The size of the vocabulary, or the number of Gaussians. */
  words?: number;
  /** The levels of the spatial pyramid above the whole image. */
  pyramid?: number;
  /** How many training images vote in `knn`. */
  knnK?: number;
  /** Whether nearer images count for more in `knn`. */
  weighted?: boolean;
  /** The regularisation of `svm`. */
  lambda?: number;
}

/** The name of a setting, as a library option. */
export type SettingName = keyof Settings;

/** Settings as a caller may give them: one number may stand for a list. */
export interface SettingsInput extends Omit<Settings, 'position' | 'binSizes'> {
  position?: number | readonly number[];
  binSizes?: number | readonly number[];
}

/** One line of the settings table. */
export interface Setting<Value = unknown> {
  /** How its text on a command line is read. */
  kind: 'text' | 'number' | 'numbers' | 'switch';
  /** What `--help` shows for the value. */
  placeholder?: string;
  help: string;
  /** Whether a trained model can take another value. */
  queryTime?: boolean;
  check(name: string, value: unknown): Value;
}

function integer(min: number, max: number, help: string): Setting<number> {
  const check = (name: string, value: unknown): number => checkInteger(name, value, min, max);
  return { kind: 'number', placeholder: 'n', help, check };
}

function choice<T extends string>(valid: readonly T[], help: string): Setting<T> {
  const check = (name: string, value: unknown): T => checkOneOf(name, value, valid);
  return { kind: 'text', placeholder: 'name', help: `${help}: ${valid.join(', ')}`, check };
}

function listOf(name: string, value: unknown, longest: number): unknown[] {
  const list: unknown[] = Array.isArray(value) ? [...value] : [value];
  if (list.length === 0 || list.length > longest)
    throw invalid(name, `1 to ${longest} numbers`, value);
  return list;
}

/** Every setting: the one source of library options, command-line flags and sweeps. */
export const SETTINGS: { readonly [Name in SettingName]-?: Setting<Required<Settings>[Name]> } = {
  method: {
    kind: 'text',
    placeholder: 'name',
    help: 'the method (default: local-nbnn)',
    check(name, value) {
      if (typeof value !== 'string') throw invalid(name, 'the name of a method', value);
      return value;
    },
  },
  seed: integer(0, 2 ** 32 - 1, 'seed of all random choices (default: 0)'),
  maxSize: integer(8, IMAGE_LIMITS.maxSize, 'longest side of images after scaling (default: 300)'),
  step: integer(1, 1024, 'pixels between the descriptors of training images'),
  queryStep: {
    ...integer(1, 1024, 'the same for images to classify (default: a given --step)'),
    queryTime: true,
  },
  binSizes: {
    kind: 'numbers',
    placeholder: 'a,b,...',
    help: 'SIFT bin sizes in pixels; a descriptor is 4 bins wide',
    check: (name, value) =>
      listOf(name, value, IMAGE_LIMITS.binSizes).map((size) =>
        checkInteger(name, size, 1, IMAGE_LIMITS.binSize),
      ),
  },
  normalize: choice(NORMALIZATIONS, 'plain SIFT or RootSIFT'),
  mirror: {
    kind: 'switch',
    help: 'also learn the mirror image of each training image',
    check: checkBoolean,
  },
  rotations: integer(
    1,
    36,
    'turns of each training image to learn, if it has no upright (default: 1)',
  ),
  colour: {
    kind: 'switch',
    help: 'describe colour too (default: where it helps on held-out images)',
    check: checkBoolean,
  },
  blur: choice(BLURS, 'blur before SIFT, of one pixel or a sixth of a bin'),
  votes: choice(VOTES, 'whether local-nbnn weights descriptors and classes'),
  position: {
    kind: 'numbers',
    placeholder: 'x[,y]',
    help: "weight of a descriptor's place in the image; 0 turns it off",
    check(name, value) {
      const [x, y = x] = listOf(name, value, 2).map((weight) => checkNumber(name, weight, 0, 10));
      return [x, y];
    },
  },
  k: { ...integer(1, MAX_K, 'neighbours that vote for each descriptor'), queryTime: true },
  index: choice(INDEX_TYPES, 'type of vector index'),
  trees: integer(1, 32, 'trees of a kdforest index'),
  checks: {
    ...integer(1, 2 ** 31 - 1, 'about how many stored descriptors one search examines'),
    queryTime: true,
  },
  words: integer(1, 65_536, 'size of the vocabulary, or number of Gaussians'),
  pyramid: integer(0, 4, 'levels of the spatial pyramid above the whole image'),
  knnK: { ...integer(1, 1e6, 'training images that vote in knn'), queryTime: true },
  weighted: {
    kind: 'switch',
    help: 'weight the votes of knn by distance',
    check: checkBoolean,
    queryTime: true,
  },
  lambda: {
    kind: 'number',
    placeholder: 'x',
    help: 'regularisation of svm',
    check: (name, value) => checkNumber(name, value, 1e-12, 1e6),
  },
};

/** The names of all settings, in the order of the table. */
export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

/** The settings that a trained model can change. */
export const QUERY_SETTING_NAMES = SETTING_NAMES.filter((name) => SETTINGS[name].queryTime);

/** The settings of dense SIFT, which every method on descriptors reads. */
export const SIFT_SETTING_NAMES: readonly SettingName[] = [
  'maxSize',
  'step',
  'queryStep',
  'binSizes',
  'normalize',
  'mirror',
  'rotations',
];

/** A setting's name on the command line, without the dashes: `query-step`. */
export function flagOf(name: SettingName): string {
  return name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

/** Checks and copies the settings among `options`. Those left undefined are left out. */
export function checkSettings(
  options: SettingsInput,
  names: readonly SettingName[] = SETTING_NAMES,
): Settings {
  const given = names.filter((name) => options[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, SETTINGS[name].check(name, options[name])]));
}

/** The number that `text` spells, or else the text, for a check to refuse by name. */
export function readNumber(text: string): number | string {
  return text.trim() === '' || Number.isNaN(Number(text)) ? text : Number(text);
}

const READERS: Record<Setting['kind'], (text: string) => unknown> = {
  text: (text) => text,
  number: readNumber,
  numbers: (text) => text.split(/[,/]/).map(readNumber),
  switch: (text) => (text === 'true' || text === 'false' ? text === 'true' : text),
};

/** Reads one value of a setting from text. Lists are parted by commas or slashes. */
export function parseSetting<Name extends SettingName>(
  name: Name,
  text: string,
): Required<Settings>[Name] {
  const setting: Setting = SETTINGS[name];
  return setting.check(
    `--${flagOf(name)}`,
    READERS[setting.kind](text),
  ) as Required<Settings>[Name];
}

/** Settings as the flags that would give them. */
export function asFlags(settings: Settings): string {
  const given = SETTING_NAMES.filter((name) => name !== 'method' && settings[name] !== undefined);
  const flags = given.map((name) => {
    const value = settings[name];
    if (typeof value === 'boolean') return `--${value ? '' : 'no-'}${flagOf(name)}`;
    return `--${flagOf(name)} ${String(value)}`;
  });
  return flags.join(' ');
}
