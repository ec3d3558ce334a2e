import { denseSift, loadImageFolder, NbnnError, train, VectorIndex } from 'nbnn';

const index = new VectorIndex<string>({ dimensions: 2, metric: 'l2' });
await index.add(Float32Array.of(0, 0, 3, 4), ['origin', 'far']);
const nearest: string = index.search([3, 3], 1).ids[0] ?? '';

try {
  // @ts-expect-error The types must be precise enough to refuse this.
  new VectorIndex({ dimensions: 2, metric: 'manhattan' });
} catch (error) {
  if (error instanceof NbnnError) console.log(nearest, error.code);
}

const model = await train(await loadImageFolder('photos/train'));
const [prediction] = await model.predict(['photos/test/upright/0.pgm']);
const { descriptors } = await denseSift('photos/test/upright/0.pgm');
console.log(prediction?.label, descriptors instanceof Uint8Array);
