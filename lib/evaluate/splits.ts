import { groupBy } from '../classify/statistics';
import { checkExample } from '../classify/training-set';
import { NbnnError } from '../core/errors';
import { Random } from '../core/random';
import { checkInteger, checkOptions } from '../core/validate';
import type { Example } from '../images/types';
import { respelled } from './labels';

const TEST_SHARE = 0.25;

/** Examples to train on, and others to test on. */
export interface Split<Item extends Example = Example> {
  train: Item[];
  test: Item[];
}

/** Options of {@link drawSplits}. */
export interface SplitOptions<Item extends Example = Example> {
  /** Test images of their own. Without them, some of the examples are held out. */
  test?: readonly Item[];
  /** The most training images of a class. The default is all that are not tested. */
  trainPerClass?: number;
  /** The most test images of a class. The default is the rest, or a quarter if neither is given. */
  testPerClass?: number;
  /** How many draws to make. The default is 1. */
  splits?: number;
  seed?: number;
}

/** Draws training and test images at random within each class. The examples keep their order. */
export function drawSplits<Item extends Example>(
  examples: readonly Item[],
  options: SplitOptions<Item> = {},
): Split<Item>[] {
  checkOptions('options', options, ['test', 'trainPerClass', 'testPerClass', 'splits', 'seed']);
  const { trainPerClass, testPerClass, splits = 1, seed = 0 } = options;
  if (trainPerClass !== undefined) checkInteger('trainPerClass', trainPerClass, 1);
  if (testPerClass !== undefined) checkInteger('testPerClass', testPerClass, 1);
  checkInteger('seed', seed, 0);

  const labelOf = (example: Example, index: number): string => checkExample(example, index).label;
  options.test?.forEach(labelOf);
  const test = options.test && respelled(options.test, examples.map(labelOf));

  // Without a number for training, a class keeps at least half of its images for it.
  const trainCount = (size: number): number =>
    trainPerClass ??
    size - Math.min(testPerClass ?? Math.ceil(size * TEST_SHARE), Math.floor(size / 2));

  return Array.from({ length: checkInteger('splits', splits, 1, 10_000) }, (_, draw) => {
    const random = new Random(seed, draw);
    const classes = shuffledClasses(examples, random);
    if (test) {
      return {
        train: pick(examples, classes, (members) => members.slice(0, trainPerClass)),
        test: pick(test, shuffledClasses(test, random), (members) =>
          members.slice(0, testPerClass),
        ),
      };
    }
    const split = {
      train: pick(examples, classes, (members) => members.slice(0, trainCount(members.length))),
      test: pick(examples, classes, (members) =>
        members.slice(trainCount(members.length)).slice(0, testPerClass),
      ),
    };
    if (split.test.length === 0) {
      const largest = classes.reduce((most, members) => Math.max(most, members.length), 0);
      throw new NbnnError(
        'INVALID_DATASET',
        `No image is left to test on: the largest class has ${largest}, and training takes ${trainCount(largest)}`,
      );
    }
    return split;
  });
}

function shuffledClasses(examples: readonly Example[], random: Random): number[][] {
  const classes = groupBy(examples.keys(), (index) => checkExample(examples[index], index).label);
  return [...classes.values()].map((members) => random.shuffled(members));
}

function pick<Item>(
  examples: readonly Item[],
  classes: number[][],
  choose: (members: number[]) => number[],
): Item[] {
  const chosen = new Set(classes.flatMap(choose));
  return examples.filter((_, index) => chosen.has(index));
}
