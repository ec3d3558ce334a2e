// A program that uses sharp itself, and writes over an image between two reads.
import { denseSift } from 'nbnn';
import sharp from 'sharp';

sharp.cache({ memory: 77, files: 7, items: 70 });
sharp.concurrency(3);
const settings = () => {
  const { memory, files, items } = sharp.cache();
  return [memory.max, files.max, items.max, sharp.concurrency()].join();
};

const counts = [];
for (const width of [64, 128]) {
  const noise = { type: 'gaussian', mean: 128, sigma: 30 };
  await sharp({ create: { width, height: 64, channels: 3, noise } }).toFile('replaced.png');
  counts.push((await denseSift('replaced.png')).descriptors.length);
}
console.log(settings(), counts[1] > counts[0]);
