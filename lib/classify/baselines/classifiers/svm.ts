import { NbnnError } from '../../../core/errors';
import { type Kernel, native, runJob } from '../../../native';
import type { Assessment } from '../../calibration';
import type { Run } from '../../run';
import { argmax, sum } from '../../statistics';
import type { Fold, Learned } from '../../types';
import { Table } from '../table';
import type { FullSettings, Learner, Samples, Scorer } from '../types';
import { balancingWeights } from './balance';

/** The most images whose Gram matrix is formed: it then takes 1 GiB. */
const MAX_GRAM_SIZE = 16_384;

/** The default λ is 1 / (C × images), as the best λ falls when the images grow in number. */
const DEFAULT_COST = 10;

/**
 * Long vectors can always be separated, so higher costs alone do not keep a large class from
 * winning. The images of a small class also get a wider margin: their weight to this power.
 */
const MARGIN_POWER = 2 / 3;

/** Solving ends when the objective is provably within this share of its minimum. */
const TOLERANCE = 0.01;

/**
 * One machine for each class, with y = +1 for its images and −1 for the others. Each minimises
 * λ/2 (|w|² + b²) + the mean of max(0, 1 − y(w·x + b)), when the classes are equal in size.
 */
export const svm: Learner = {
  name: 'svm',
  description: 'a support vector machine for each class',
  settings: ['lambda'],

  defaults(imageCount, kernel) {
    if (kernel !== 'linear' && imageCount > MAX_GRAM_SIZE) {
      throw new NbnnError(
        'LIMIT_EXCEEDED',
        `An SVM with the ${kernel} kernel takes at most ${MAX_GRAM_SIZE} images, but got ` +
          `${imageCount}. bow-svm with pyramid 2 and no mirror is much like it, and takes more`,
      );
    }
    return { lambda: Number((1 / (DEFAULT_COST * imageCount)).toPrecision(2)) };
  },

  async train(samples, settings, run) {
    const { vectors, kernel } = samples;
    run.progress('training the SVM', 0, 1);
    using gram = await gramOf(samples, run);
    const { coefficients, biases } = await solve(samples, gram, [], settings, run);
    run.progress('training the SVM', 1, 1);
    return kernel === 'linear'
      ? new Machines(await vectors.combine(coefficients, run), kernel, biases)
      : new Machines(vectors, kernel, biases, Table.of(coefficients, vectors.count));
  },

  load(stored, kernel, dimensions) {
    const { classCount } = stored;
    const biases = stored.array('svm.biases', Float32Array, classCount);
    const coefficients =
      kernel === 'linear' ? undefined : stored.array('svm.coefficients', Float32Array);
    const rows = coefficients ? Math.ceil(coefficients.length / classCount) : classCount;
    const table = Table.of(
      stored.array('svm.vectors', Float32Array, rows * dimensions),
      dimensions,
    );
    return new Machines(table, kernel, biases, coefficients && Table.of(coefficients, rows));
  },
};

/** With a Gram matrix, which serves all classes and every λ, a step costs `count`, not `dimensions`. */
async function gramOf({ vectors, kernel, key }: Samples, run: Run): Promise<Table | undefined> {
  const { count, dimensions } = vectors;
  if (kernel === 'linear' && (count > MAX_GRAM_SIZE || count >= 2 * dimensions)) return undefined;
  const make = (): Promise<Float32Array> => vectors.gram(vectors, kernel, run);
  return Table.of(await run.cache.get([key, 'gram'], make), count);
}

/** α × y for each class and image, and each class's b. Images that are held out cost nothing. */
async function solve(
  { vectors, classes, classCount }: Samples,
  gram: Table | undefined,
  heldOut: Fold,
  { lambda, seed }: FullSettings,
  run: Run,
): Promise<{ coefficients: Float32Array; biases: Float32Array }> {
  const { count } = vectors;
  const weights = balancingWeights(classes);
  const costs = weights.map((weight) => weight / (lambda * count));
  for (const image of heldOut) costs[image] = 0;
  const margins = weights.map((weight) => weight ** MARGIN_POWER);
  const problem = { classes, classCount, costs, margins, tolerance: TOLERANCE, seed };
  const coefficients = await runJob(run, (job) =>
    native().solveSvm({ ...problem, isGram: !!gram, samples: (gram ?? vectors).handle }, job),
  );
  const biases = Float32Array.from({ length: classCount }, (_, c) =>
    sum(coefficients.subarray(c * count, (c + 1) * count)),
  );
  return { coefficients, biases };
}

/** From w·x for each query and class. An image is unusual if no machine claims it. */
function assess(products: Float32Array, biases: Float32Array): Assessment[] {
  return Array.from({ length: products.length / biases.length }, (_, query) => {
    const scores = Float64Array.from(
      biases,
      (bias, c) => products[query * biases.length + c] + bias,
    );
    return { scores, unusualness: -scores[argmax(scores)] };
  });
}

/** `table` holds each class's w or, with `coefficients`, the training vectors. */
class Machines implements Scorer {
  constructor(
    readonly table: Table,
    private readonly kernel: Kernel,
    private readonly biases: Float32Array,
    private readonly coefficients?: Table,
  ) {}

  async score(queries: Table, _: FullSettings, run: Run): Promise<Assessment[]> {
    let scores = await queries.gram(this.table, this.kernel, run);
    if (this.coefficients) {
      using similarities = Table.of(scores, this.table.count);
      scores = await similarities.gram(this.coefficients, 'linear', run);
    }
    return assess(scores, this.biases);
  }

  async *holdOut(
    samples: Samples,
    folds: readonly Fold[],
    settings: FullSettings,
    run: Run,
  ): AsyncGenerator<Assessment[]> {
    const { vectors } = samples;
    using gram = await gramOf(samples, run);
    for (const fold of folds) {
      const { coefficients, biases } = await solve(samples, gram, fold, settings, run);
      using queries = await (gram ?? vectors).select(fold, run);
      using machines = gram
        ? Table.of(coefficients, vectors.count)
        : await vectors.combine(coefficients, run);
      yield assess(await queries.gram(machines, 'linear', run), biases);
    }
  }

  save(): Learned {
    const arrays = { 'svm.biases': this.biases, 'svm.vectors': this.table.toArray() };
    if (!this.coefficients) return { arrays };
    return { arrays: { ...arrays, 'svm.coefficients': this.coefficients.toArray() } };
  }

  dispose(): void {
    this.table[Symbol.dispose]();
    this.coefficients?.[Symbol.dispose]();
  }
}
