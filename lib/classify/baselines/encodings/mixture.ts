import { type Expectation, type Handle, type JobOptions, native, runJob } from '../../../native';
import type { Run } from '../../run';
import { argmax, sum } from '../../statistics';
import type { Table } from '../table';

/** A mixture of Gaussians with diagonal covariances. */
export interface Mixture {
  weights: Float32Array;
  /** One row for each Gaussian. */
  means: Float32Array;
  variances: Float32Array;
}

/** Options of {@link fitMixture}. */
export interface MixtureOptions {
  /** No variance falls below this, so that constant dimensions do no harm. */
  varianceFloor: number;
  maxIterations: number;
  /** Fitting ends when a step adds less than this to the log-likelihood of the average point. */
  tolerance: number;
}

interface Gaussian {
  mass: number;
  mean: Float32Array;
  variance: Float32Array;
}

/** A mixture as the native code takes it. Release it after use. */
export function openMixture({ weights, means, variances }: Mixture): Handle<'mixture'> {
  return native().createMixture(weights, means, variances);
}

/** Expectation-maximisation from the given centres. Gaussians that no point needs are left out. */
export async function fitMixture(
  points: Table,
  centres: Float32Array,
  { varianceFloor, maxIterations, tolerance }: MixtureOptions,
  run: Run,
): Promise<Mixture> {
  const size = centres.length / points.dimensions;
  // Gaussians so narrow make the first step give each point to its nearest centre.
  let mixture: Mixture = {
    weights: new Float32Array(size).fill(1 / size),
    means: centres,
    variances: new Float32Array(centres.length).fill(varianceFloor),
  };
  let previous = -Infinity;
  for (let iteration = 0; ; iteration++) {
    run.progress('fitting Gaussians', iteration, maxIterations);
    const sums = await expectation(mixture, points, run);
    const gaussians = maximise(mixture, sums, varianceFloor).filter(
      ({ mass }) => mass >= 0.01 * Math.max(1, points.count / size),
    );
    const gain = (sums.logLikelihood - previous) / points.count;
    if (iteration === maxIterations || (gain < tolerance && gaussians.length === size)) {
      run.progress('fitting Gaussians', maxIterations, maxIterations);
      return assemble(gaussians);
    }
    previous = gaussians.length < size ? -Infinity : sums.logLikelihood;
    while (gaussians.length < size) gaussians.push(splitHeaviest(gaussians));
    mixture = assemble(gaussians);
  }
}

/** The E step. */
export async function expectation(
  mixture: Mixture,
  points: Table,
  options: JobOptions,
): Promise<Expectation> {
  const handle = openMixture(mixture);
  try {
    return await runJob(options, (job) => native().expectation(handle, points.handle, job));
  } finally {
    native().release(handle);
  }
}

/** The M step. The sums are taken about the old means. */
function maximise(
  { means }: Mixture,
  { masses, first, second }: Expectation,
  floor: number,
): Gaussian[] {
  const dimensions = means.length / masses.length;
  return Array.from(masses, (mass, k) => {
    const mean = new Float32Array(dimensions);
    const variance = new Float32Array(dimensions);
    for (let d = 0, i = k * dimensions; d < dimensions; d++, i++) {
      const shift = first[i] / mass;
      mean[d] = means[i] + shift;
      variance[d] = Math.max(floor, second[i] / mass - shift * shift);
    }
    return { mass, mean, variance };
  });
}

/** Halves the heaviest Gaussian across its widest dimension, and returns the new half. */
function splitHeaviest(gaussians: Gaussian[]): Gaussian {
  const heaviest = gaussians[argmax(gaussians.map(({ mass }) => mass))];
  const widest = argmax(heaviest.variance);
  const offset = Math.sqrt(heaviest.variance[widest]) / 2;
  heaviest.mass /= 2;
  const other = structuredClone(heaviest);
  heaviest.mean[widest] -= offset;
  other.mean[widest] += offset;
  return other;
}

function assemble(gaussians: Gaussian[]): Mixture {
  const total = sum(gaussians.map(({ mass }) => mass));
  const dimensions = gaussians[0].mean.length;
  const weights = Float32Array.from(gaussians, ({ mass }) => mass / total);
  const means = new Float32Array(gaussians.length * dimensions);
  const variances = new Float32Array(means.length);
  gaussians.forEach(({ mean, variance }, k) => {
    means.set(mean, k * dimensions);
    variances.set(variance, k * dimensions);
  });
  return { weights, means, variances };
}
