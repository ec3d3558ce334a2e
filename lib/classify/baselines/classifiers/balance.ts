/** How much each sample counts if every class is to count the same. The mean is 1. */
export function balancingWeights(classes: Uint32Array): Float64Array {
  const sizes = new Map<number, number>();
  for (const number of classes) sizes.set(number, (sizes.get(number) ?? 0) + 1);
  const meanSize = classes.length / sizes.size;
  return Float64Array.from(classes, (number) => meanSize / (sizes.get(number) ?? 1));
}
