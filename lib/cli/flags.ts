import { type Command, Option } from './cli-libraries';
import { METHODS, methodNamed } from '../classify/methods';
import {
  checkSettings,
  flagOf,
  parseSetting,
  readNumber,
  SETTING_NAMES,
  type SettingName,
  SETTINGS,
  type Settings,
  SIFT_SETTING_NAMES,
} from '../classify/settings';
import type { TrainOptions } from '../classify/train';
import { NbnnError } from '../core/errors';
import { checkInteger } from '../core/validate';
import { warn } from './output';

/** The flags of every command. */
export interface CommonFlags {
  json?: boolean;
  threads?: number;
}

/** The options of a method, as flags give them. */
type MethodFlags = Settings & Pick<TrainOptions, 'features' | 'threads'>;

/** The error of a wrong call, which exits with status 2. */
export function usageError(message: string): NbnnError {
  return new NbnnError('INVALID_ARGUMENT', message);
}

/** A flag that takes a whole number of at least 1: `countOption('--top', 'classes to show')`. */
export function countOption(flag: string, help: string): Option {
  return new Option(`${flag} <n>`, help).argParser((text) =>
    checkInteger(flag, readNumber(text), 1),
  );
}

/** Adds `--threads` and `--json`. */
export function addCommonFlags(command: Command): Command {
  return command
    .addOption(countOption('--threads', 'threads to use (default: all cores)'))
    .option('--json', 'print one JSON object a line');
}

function groupOf(name: SettingName): string {
  if (name === 'method' || name === 'seed') return 'Options:';
  if (name === 'position' || SIFT_SETTING_NAMES.includes(name)) return 'Descriptors:';
  return methodNamed().settings.includes(name) ? 'NBNN methods:' : 'Other methods:';
}

/** Adds a flag for each named setting. Their parsed values have the names of the library's options. */
export function addSettingFlags(
  command: Command,
  names: readonly SettingName[] = SETTING_NAMES,
): Command {
  for (const name of names) {
    const { kind, placeholder, help } = SETTINGS[name];
    const flag = flagOf(name);
    const options =
      kind === 'switch'
        ? [new Option(`--${flag}`, help), new Option(`--no-${flag}`, `the opposite of --${flag}`)]
        : [
            new Option(`--${flag} <${placeholder}>`, help).argParser((text) =>
              parseSetting(name, text),
            ),
          ];
    for (const option of options) command.addOption(option.helpGroup(groupOf(name)));
    if (flag === 'colour') addAmericanSpelling(command);
  }
  return command;
}

function addAmericanSpelling(command: Command): void {
  for (const [flag, value] of [
    ['color', true],
    ['no-color', false],
  ] as const) {
    command.addOption(new Option(`--${flag}`).hideHelp());
    command.on(`option:${flag}`, () => command.setOptionValue('colour', value));
  }
}

/** The list of methods, for `addHelpText`. */
export function methodsHelp(): string {
  const methods = [...METHODS, methodNamed(undefined, 'dinov2')];
  const width = Math.max(...methods.map(({ name }) => name.length));
  const lines = methods.map(({ name, description }) => `  ${name.padEnd(width)}  ${description}`);
  return `\nMethods:\n${lines.join('\n')}`;
}

/**
 * The options of each method that `--method a,b,...` names (`all` is every one). Warns of a flag
 * that none of them reads.
 */
export function candidatesOf(flags: MethodFlags): TrainOptions[] {
  const { features, threads } = flags;
  const settings = checkSettings(flags);
  const names = settings.method?.split(',').map((name) => name.trim()) ?? [undefined];
  const usable = METHODS.filter(
    ({ takesFeatures }) => takesFeatures || (features ?? 'sift') === 'sift',
  );
  const methods =
    settings.method === 'all'
      ? [...new Set([methodNamed(undefined, features), ...usable])]
      : [...new Set(names.map((name) => methodNamed(name, features)))];
  warnOfUnread(
    settings,
    methods.map(({ name }) => name),
  );
  return methods.map(({ name }) => ({ ...settings, method: name, features, threads }));
}

/** The options of the one method that `what`, such as "A model", can have. */
export function oneCandidateOf(flags: MethodFlags, what: string): TrainOptions {
  const [options, ...others] = candidatesOf(flags);
  if (others.length > 0)
    throw usageError(`${what} has one method. To compare several, use nbnn evaluate`);
  return options;
}

/** Warns of each setting that none of the methods reads. */
export function warnOfUnread(settings: Settings, methods: readonly string[]): void {
  const read = ['method', 'seed', ...methods.flatMap((name) => methodNamed(name).settings)];
  for (const name of SETTING_NAMES) {
    if (settings[name] !== undefined && !read.includes(name)) {
      warn(`--${flagOf(name)} has no effect on ${methods.join(', ')}`);
    }
  }
}
