// What `npm start [-- folder [options]]` runs: `nbnn evaluate` on a drawn sample, or on the folder.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { note } from './output';
import { runCommandLine } from './program';
import { drawSample } from './sample';

async function start(args: string[]): Promise<void> {
  const sample = resolve('out', 'sample');
  // npm has moved to the project's root, but the user's paths start where they typed the command.
  process.chdir(process.env.INIT_CWD ?? '.');
  if (args.length === 0 || args[0].startsWith('-')) {
    note(`Drawing sample images in ${sample}. For your own: npm start -- <folder>`);
    await drawSample(sample);
    args = [sample, ...args];
  }
  const [folder, ...rest] = args;
  const parts = ['train', 'test'].map((part) => join(folder, part));
  await runCommandLine(['evaluate', ...(parts.every(existsSync) ? parts : [folder]), ...rest]);
}

void start(process.argv.slice(2));
