const TRAINING_SPLIT = /^train(ing)?([_-]?(set|data|images))?$/i;
const HELD_OUT_SPLIT = /^(test(ing)?|val(id(ation)?)?|dev|eval)([_-]?(set|data|images))?$/i;

/** The training folder and a held-out one, if both are among the names of some folders. */
export function splitsAmong(folders: readonly string[]): [string, string] | undefined {
  const training = folders.find((name) => TRAINING_SPLIT.test(name));
  const heldOut = folders.find((name) => HELD_OUT_SPLIT.test(name));
  return training && heldOut ? [training, heldOut] : undefined;
}

/** The part of a data set that a name such as `trainLabels.csv` or `test_images` points to. */
export function splitNamedIn(name: string): string | undefined {
  return /(?<![a-z])(train|test|val(?=id|[^a-z]|$))/.exec(name.toLowerCase())?.[1];
}
