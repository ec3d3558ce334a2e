import { type Command, Option } from './cli-libraries';
import type { Prediction } from '../classify/prediction';
import { readNumber } from '../classify/settings';
import { NbnnError } from '../core/errors';
import { checkNumber } from '../core/validate';

/** The flags that say which predictions are too doubtful to accept. */
export interface DoubtFlags {
  minConfidence?: number;
  maxNovelty?: number;
}

/** Adds `--min-confidence` and `--max-novelty`. */
export function addDoubtFlags(command: Command): Command {
  const limit = (flag: string, most: number, help: string): Option =>
    new Option(`${flag} <x>`, help).argParser((text) =>
      checkNumber(flag, readNumber(text), 0, most),
    );
  return command
    .addOption(limit('--min-confidence', 1, 'give no label below this confidence, such as 0.9'))
    .addOption(limit('--max-novelty', 1e6, 'give no label above this novelty, such as 1'));
}

/** Whether either flag is given. */
export function hasLimits({ minConfidence, maxNovelty }: DoubtFlags): boolean {
  return (minConfidence ?? maxNovelty) !== undefined;
}

/** Whether a prediction has a label that the flags do not accept. */
export function isDoubtful({ label, confidence, novelty }: Prediction, flags: DoubtFlags): boolean {
  if (label === null || !hasLimits(flags)) return false;
  if (confidence === undefined || novelty === undefined) {
    throw new NbnnError(
      'UNSUPPORTED',
      'This model is from release 0.1.0, and gives no confidence or novelty. Train it again to use --min-confidence or --max-novelty',
    );
  }
  return confidence < (flags.minConfidence ?? 0) || novelty > (flags.maxNovelty ?? Infinity);
}
