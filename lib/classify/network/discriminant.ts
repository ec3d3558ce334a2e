// Regularised linear discriminant analysis (Friedman, 1989), scored by angle. It has a closed form,
// so an image is learned, forgotten or held out exactly, with no iterations and nothing to tune.
import type { Assessment } from '../calibration';
import { groupBy } from '../statistics';
import { Triangle } from './triangle';
import { dot, meanOf, plus, scaled, unit } from './vectors';

/** Added to the scatter of unit vectors, so it counts for less with every image. */
const RIDGE = 0.5;
/** Images vary within a class much as the classes vary, so the class means count as images too. */
const BETWEEN_CLASSES = 0.5;

/** A unit vector and its class. */
export interface Sample {
  vector: Float32Array;
  classNumber: number;
}

interface ClassMean {
  classNumber: number;
  mean: Float32Array;
  count: number;
}

function classMeans(samples: readonly Sample[]): ClassMean[] {
  const classes = groupBy(samples, ({ classNumber }) => classNumber);
  return Array.from(classes, ([classNumber, members]) => ({
    classNumber,
    mean: meanOf(members.map(({ vector }) => vector)),
    count: members.length,
  }));
}

const centreOf = (means: ClassMean[]): Float32Array => meanOf(means.map(({ mean }) => mean));

/** Compares a vector with the class means, after shrinking the directions in which images vary. */
export class Discriminant {
  readonly #classes: { classNumber: number; mean: Float32Array; direction: Float32Array }[];
  readonly #origin: Float32Array;

  /** `moments` is the sum of v vᵀ over the samples, and is used up. */
  static async fit(samples: readonly Sample[], moments: Triangle): Promise<Discriminant> {
    const means = classMeans(samples);
    const centre = centreOf(means);
    const weighted = means.map(({ mean, count }) => scaled(mean, Math.sqrt(count)));
    await moments.addOuterProducts(weighted, -1);
    const offsets = means.map(({ mean }) => plus(mean, -1, centre));
    await moments.addOuterProducts(offsets, BETWEEN_CLASSES);
    await moments.factorize(RIDGE);
    return new Discriminant(samples, moments);
  }

  /** `factor` is the Cholesky factor of the regularised scatter. */
  constructor(
    samples: readonly Sample[],
    readonly factor: Triangle,
  ) {
    const whitened = classMeans(samples).map((each) => ({
      ...each,
      mean: factor.solve(each.mean),
    }));
    // Centring helps classes of one image, but a class that lies between others would then never
    // win. So the origin moves from the centre toward zero as the classes grow.
    this.#origin = scaled(centreOf(whitened), whitened.length / samples.length);
    this.#classes = whitened.map(({ classNumber, mean }) => ({
      classNumber,
      mean: unit(mean),
      direction: unit(plus(mean, -1, this.#origin)),
    }));
  }

  /** Scores are cosines, and −1 for a class without samples. */
  assess(vector: Float32Array, classCount: number): Assessment {
    const whitened = this.factor.solve(vector);
    const [plain, centred] = [unit(whitened), unit(plus(whitened, -1, this.#origin))];
    const scores = new Float64Array(classCount).fill(-1);
    let nearest = -1;
    for (const { classNumber, mean, direction } of this.#classes) {
      scores[classNumber] = dot(centred, direction);
      nearest = Math.max(nearest, dot(plain, mean));
    }
    return { scores, unusualness: 1 - nearest };
  }
}

/** How a class's mean differs from that of all classes. A lone class gives its own mean. */
export function contrastOf(samples: readonly Sample[], classNumber: number): Float32Array {
  const means = classMeans(samples);
  const own = centreOf(means.filter((each) => each.classNumber === classNumber));
  return means.length === 1 ? own : plus(own, -1, centreOf(means));
}
