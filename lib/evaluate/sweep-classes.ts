import { groupBy } from '../classify/statistics';
import { NbnnError } from '../core/errors';
import { Random } from '../core/random';
import type { Example } from '../images/types';
import type { Predictor } from './evaluate';
import { respelled } from './labels';
import type { Split } from './splits';

/** A split with a chosen number of classes. Its test images keep their own labels. */
export interface ClassSubset {
  split: Split;
  /** Lets a model of the sub-classes answer with the classes that they were cut from. */
  inOwnLabels(model: Predictor): Predictor;
}

/** Into how many sub-classes each class is cut, so that there are `most` classes. */
export function partsPerClass({ train }: Split, most: number): number {
  return Math.ceil(most / new Set(train.map(({ label }) => label)).size);
}

/**
 * Takes `count` classes, in a seeded order, so that each subset holds the smaller ones. Classes are
 * cut as the sweep's largest count, `most`, needs: then a class has the same size at every count.
 */
export function takeClasses(split: Split, count: number, most: number, seed: number): ClassSubset {
  const parts = partsPerClass(split, most);
  const classes = new Random(seed).shuffled(groupBy(split.train, ({ label }) => label));
  const origins = new Map<string, string>();
  const train: Example[] = [];
  for (let taken = 0; taken < count; taken++) {
    const [origin, examples] = classes[taken % classes.length];
    if (examples.length < parts) {
      const need = `${most} classes need ${parts} training images of each of the ${classes.length}`;
      throw new NbnnError('INVALID_DATASET', `${need}, but "${origin}" has ${examples.length}`);
    }
    const part = Math.floor(taken / classes.length);
    const label = parts > 1 ? `${origin} #${part + 1}` : origin;
    origins.set(label, origin);
    for (let at = part; at < examples.length; at += parts) train.push({ ...examples[at], label });
  }
  const labels = new Set(origins.values());
  const test = respelled(
    split.test,
    classes.map(([label]) => label),
  );
  return {
    split: { train, test: test.filter(({ label }) => labels.has(label)) },
    inOwnLabels: (model) => ({
      labels: [...labels],
      async *predictStream(images, options) {
        for await (const prediction of model.predictStream(images, options)) {
          const { label } = prediction;
          yield { ...prediction, label: label && (origins.get(label) ?? label) };
        }
      },
    }),
  };
}
