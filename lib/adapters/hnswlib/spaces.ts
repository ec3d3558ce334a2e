import { checkLength, checkOneNumber, copyPoint, signature } from './arguments';

const checkTwoPoints = signature(['array', 'array']);

abstract class Space {
  readonly #a: Float32Array;
  readonly #b: Float32Array;

  constructor(...args: [numDimensions: number]) {
    checkOneNumber(args);
    this.#a = new Float32Array(args[0] >>> 0);
    this.#b = new Float32Array(args[0] >>> 0);
  }

  /** The distance between two points, as a 32-bit float. */
  distance(...args: [pointA: number[], pointB: number[]]): number {
    checkTwoPoints(args);
    checkLength(args[0], this.#a.length, 'first');
    checkLength(args[1], this.#b.length, 'second');
    return Math.fround(this.measure(copyPoint(args[0], this.#a), copyPoint(args[1], this.#b)));
  }

  /** The length of a point. */
  getNumDimensions(): number {
    return this.#a.length;
  }

  protected abstract measure(a: Float32Array, b: Float32Array): number;
}

/** The squared Euclidean distance. */
export class L2Space extends Space {
  protected measure(a: Float32Array, b: Float32Array): number {
    let sum = 0;
    for (let i = 0; i < a.length; i++) sum += (a[i] - b[i]) ** 2;
    return sum;
  }
}

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/** One minus the dot product. */
export class InnerProductSpace extends Space {
  protected measure(a: Float32Array, b: Float32Array): number {
    return 1 - dot(a, b);
  }
}
