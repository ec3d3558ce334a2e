// How training grows with the images and shrinks with the threads. Each run has its own process.
import { join } from 'node:path';
import { runProgram } from '../peers/external';
import { megabytes } from '../scaling/common';
import { printTable, type Row, times } from './common';
import type { Cost } from './train-once';

export const training: Row = async () => async () => {
  const runs = [
    { images: 150, threads: 2, tuned: true },
    { images: 1500, threads: 2, tuned: true },
    { images: 1500, threads: 1, tuned: true },
    { images: 1500, threads: 2, tuned: false },
  ];
  const costs: Cost[] = [];
  for (const job of runs) {
    const node = [
      process.execPath,
      ...process.execArgv,
      join(__dirname, 'train-once.ts'),
      JSON.stringify(job),
    ];
    // Pinned, or the main thread would lend a second core to the run on one thread.
    const { stdout } = await runProgram('taskset', ['-c', `0-${job.threads - 1}`, ...node]);
    costs.push(JSON.parse(stdout) as Cost);
  }
  printTable('Training local-nbnn on Caltech-101', [
    ['Images', 'Threads', 'Chooses settings', 'Seconds', 'Memory added'],
    ...runs.map(({ images, threads, tuned }, i) => [
      `${images}`,
      `${threads}`,
      tuned ? 'yes' : 'no',
      costs[i].seconds.toFixed(2),
      megabytes(costs[i].bytes),
    ]),
  ]);
  const [few, many, single, given] = costs;
  console.log(
    `Ten times the images: ${times(many.seconds / few.seconds)} the time, ${times(many.bytes / few.bytes)} the memory`,
  );
  console.log(`Two threads against one: ${times(single.seconds / many.seconds)}`);
  console.log(`Choosing the settings: ${times(many.seconds / given.seconds)} the time\n`);
};
