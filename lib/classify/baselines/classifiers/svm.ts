import { NbnnError } from '../../../core/errors';
import { type Kernel, native, runJob } from '../../../native';
import type { Run } from '../../run';
import { sum } from '../../statistics';
import type { Learned } from '../../types';
import { Table } from '../table';
import type { FullSettings, Learner, Samples, Scorer } from '../types';
import { balancingWeights } from './balance';

/** The most images whose Gram matrix is formed: it then takes 1 GiB. */
export const MAX_GRAM_SIZE = 16_384;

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
    const { vectors, kernel, classCount } = samples;
    run.progress('training the SVM', 0, 1);
    const coefficients = await solve(samples, settings, run);
    const biases = Float32Array.from({ length: classCount }, (_, c) =>
      sum(coefficients.subarray(c * vectors.count, (c + 1) * vectors.count)),
    );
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

/** α × y for each class and image. */
async function solve(
  samples: Samples,
  { lambda, seed }: FullSettings,
  run: Run,
): Promise<Float32Array> {
  const { vectors, kernel, classes, classCount, key } = samples;
  const { count, dimensions } = vectors;
  // With a Gram matrix, which serves all classes and every λ, a step costs `count`, not `dimensions`.
  const isGram = kernel !== 'linear' || (count <= MAX_GRAM_SIZE && count < 2 * dimensions);
  const make = (): Promise<Float32Array> => vectors.gram(vectors, kernel, run);
  using gram = isGram ? Table.of(await run.memo([key, 'gram'], make), count) : undefined;
  const weights = balancingWeights(classes);
  const costs = weights.map((weight) => weight / (lambda * count));
  const margins = weights.map((weight) => weight ** MARGIN_POWER);
  const problem = { isGram, classes, classCount, costs, margins, tolerance: TOLERANCE, seed };
  return await runJob(run, (job) =>
    native().solveSvm({ ...problem, samples: (gram ?? vectors).handle }, job),
  );
}

/** `table` holds each class's w or, with `coefficients`, the training vectors. */
class Machines implements Scorer {
  constructor(
    readonly table: Table,
    private readonly kernel: Kernel,
    private readonly biases: Float32Array,
    private readonly coefficients?: Table,
  ) {}

  async score(queries: Table, _: FullSettings, run: Run): Promise<Float64Array[]> {
    let scores = await queries.gram(this.table, this.kernel, run);
    if (this.coefficients) {
      using similarities = Table.of(scores, this.table.count);
      scores = await similarities.gram(this.coefficients, 'linear', run);
    }
    return Array.from({ length: queries.count }, (_, query) =>
      Float64Array.from(this.biases, (bias, c) => scores[query * this.biases.length + c] + bias),
    );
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
